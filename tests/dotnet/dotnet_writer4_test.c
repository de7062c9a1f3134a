// Reads back what the Nettrace 4 writer writes.
#include "trigger/dotnet/splice.h"
#include "trigger/nettrace/clr_events.h"
#include "trigger/nettrace/downgrade.h"
#include "trigger/nettrace/reader.h"
#include "trigger/nettrace/writer4.h"

#include <setjmp.h>
#include <stdarg.h>

#undef fail
#include <cmocka.h>

enum {
	START_NS = 5000,
	EVENTS = 300000, // Enough for several sequence points.
	FRAMES_MAX = 4,
};

static const struct trace_info info = { .pointer_size = 8, .start_ns = START_NS };
static const struct trace_metadata plain = { .id = 7, .provider = "Acme", .name = "plain" };

static bool keep(void *context, const void *data, size_t size, struct profattach_error *err)
{
	(void)err;
	bytes_append(context, data, size);
	return true;
}

static struct trace_info read_back(const struct bytes *trace, struct trace_consumer consumer)
{
	struct profattach_error err = { 0 };
	SCOPED_TRACE_READER struct trace_reader *reader = trace_reader_create("test", consumer);
	(void)(trace_reader_feed(reader, trace->data, trace->size, &err) &&
	       trace_reader_finish(reader, &err));
	assert_string_equal(err.what, "");
	return *trace_reader_info(reader);
}

struct made {
	struct writer4_event event;
	uint64_t number, frames[FRAMES_MAX];
	struct guid activity[2];
};

// Each part changes at its own pace, so that every mix of header fields comes up.
static void make(uint64_t number, struct made *made)
{
	*made = (struct made){ .number = number };
	for (int i = 0; i < FRAMES_MAX; i++)
		made->frames[i] = 0x7f0000000000 + number / 3 % 1000 + i;
	made->activity[0].bytes[0] = (uint8_t)(number / 7 % 3);
	made->activity[1].bytes[9] = (uint8_t)(number / 11 % 2);
	made->event = (struct writer4_event){ 1,
					      100 + number / 2 % 5,
					      START_NS + number * 13,
					      &made->number,
					      number / 4 % 9,
					      number / 3 % (FRAMES_MAX + 1),
					      made->frames,
					      made->activity };
}

static bool check_event(void *context, const struct trace_event *event,
			struct profattach_error *err)
{
	(void)err;
	struct made made;
	make((*(uint64_t *)context)++, &made);
	assert_int_equal(event->thread->tid, made.event.tid);
	assert_int_equal(event->time_ns, made.event.time_ns);
	assert_int_equal(event->payload_size, made.event.payload_size);
	assert_memory_equal(event->payload, &made.number, event->payload_size);
	assert_int_equal(event->stack ? event->stack->frame_count : 0, made.event.frame_count);
	if (event->stack)
		assert_memory_equal(event->stack->frames, made.frames,
				    made.event.frame_count * sizeof(uint64_t));
	static const struct guid none[2];
	assert_memory_equal(event->activity ? event->activity : none, made.activity, sizeof(none));
	return true;
}

static void write_events(struct bytes *trace, uint64_t count)
{
	struct profattach_error err;
	SCOPED_WRITER4 struct writer4 *writer = writer4_create((struct sink){ keep, trace }, &info);
	assert_int_equal(writer4_kind(writer, &plain), 1);
	for (uint64_t number = 0; number < count; number++) {
		struct made made;
		make(number, &made);
		writer4_event(writer, &made.event);
		if (number % 1000 == 999)
			writer4_dropped(writer, made.event.tid, 2);
	}
	assert_true(writer4_finish(writer, &err));
}

static void events_and_drops_come_back_as_written(void **state)
{
	(void)state;
	SCOPED_BYTES struct bytes trace = { 0 };
	uint64_t seen = 0;
	write_events(&trace, EVENTS);

	struct trace_info read = read_back(
		&trace, (struct trace_consumer){ .event = check_event, .context = &seen });

	assert_int_equal(seen, EVENTS);
	assert_int_equal(read.dropped, EVENTS / 1000 * 2);
	assert_true(read.complete);
}

static void write_names(struct bytes *trace, const char *provider, uint32_t id, uint32_t size)
{
	struct profattach_error err;
	SCOPED_WRITER4 struct writer4 *writer = writer4_create((struct sink){ keep, trace }, &info);
	uint32_t kind = writer4_kind(writer, &(struct trace_metadata){ .id = id, provider, "" });
	writer4_event(writer, &(struct writer4_event){ kind, 9, START_NS, "12345678", size });
	assert_true(writer4_finish(writer, &err));
}

static bool check_unless_name(void *context, const struct trace_event *event,
			      struct profattach_error *err)
{
	return event->metadata->id == RUNDOWN_METHOD_AT_START || check_event(context, event, err);
}

static void names_spliced_in_anywhere_leave_the_trace_as_it_was(void **state)
{
	(void)state;
	enum {
		HOST_EVENTS = 20000,
		PLACES = 24
	};
	SCOPED_BYTES struct bytes host = { 0 };
	write_events(&host, HOST_EVENTS);
	for (uint32_t place = 1; place < PLACES; place++) {
		struct profattach_error err;
		SCOPED_BYTES struct bytes trace = { 0 }, rundown = { 0 }, loads = { 0 };
		write_names(&rundown, RUNDOWN_PROVIDER, RUNDOWN_METHOD_AT_END, place % 4);
		write_names(&loads, RUNTIME_PROVIDER, RUNTIME_METHOD_LOAD, place % 7);
		SCOPED_SPLICE struct splice *splice =
			splice_create((struct sink){ keep, &trace }, &rundown);
		struct sink to_trace = splice_trace_sink(splice),
			    to_loads = splice_loads_sink(splice);
		size_t cut = host.size / PLACES * place;
		uint64_t seen = 0;

		assert_true(to_trace.write(splice, host.data, cut, &err));
		assert_true(to_loads.write(splice, loads.data, loads.size, &err));
		assert_true(to_trace.write(splice, host.data + cut, host.size - cut, &err));

		struct trace_info read =
			read_back(&trace, (struct trace_consumer){ .event = check_unless_name,
								   .context = &seen });
		assert_int_equal(read.events, HOST_EVENTS + 2);
		assert_int_equal(read.dropped, HOST_EVENTS / 1000 * 2);
		assert_true(read.complete);
	}
}

static void print_value(void *context, const struct payload_value *value)
{
	if (value->name)
		(void)fprintf(context, "%s=", value->name);
	if (value->kind == PAYLOAD_TEXT)
		(void)fprintf(context, "%.*s ", (int)value->text.size, value->text.data);
	else if (value->kind == PAYLOAD_FLOAT)
		(void)fprintf(context, "%g ", value->real);
	else if (value->kind <= PAYLOAD_UNSIGNED)
		(void)fprintf(context, "%lld ", (long long)value->signed_value);
	else
		(void)fputs(value->kind == PAYLOAD_OBJECT || value->kind == PAYLOAD_ARRAY ? "( "
											  : ") ",
			    context);
}

static bool print_event(void *context, const struct trace_event *event,
			struct profattach_error *err)
{
	(void)err;
	SCOPED_BYTES struct bytes scratch = { 0 };
	(void)fprintf(context, "opcode %d: ", event->metadata->options.opcode);
	assert_true(payload_visit(event, print_value, context, &scratch));
	return true;
}

static void fields_of_the_newer_types_keep_their_values(void **state)
{
	(void)state;
	static const struct trace_field letter = { "", FIELD_UTF8 };
	static const struct trace_field members[] = { { "on", FIELD_BOOL8 }, { "n", FIELD_I16 } };
	static const struct trace_field object = { "", FIELD_OBJECT, 0, 2, members };
	static const struct trace_field fields[] = {
		{ "item", FIELD_ARRAY, 0, 1, &letter },
		{ "less", FIELD_VARINT },
		{ "pairs", FIELD_FIXED_ARRAY, 2, 1, &object },
		{ "price", FIELD_F32 },
		{ "id", FIELD_GUID },
	};
	static const char payload[] = "\4\0thé\5\1\xfe\xff\0\3\0\0\0\x60\x40"
				      "\1\0\0\0\2\0\3\0\4\5\6\7\10\11\12\13";
	const struct trace_metadata metadata = {
		0, 1, "Acme", "new", { .opcode = 9 }, COUNT_OF(fields), fields
	};
	SCOPED_BYTES struct bytes trace = { 0 }, converted = { 0 }, scratch = { 0 };
	SCOPED_WRITER4 struct writer4 *writer =
		writer4_create((struct sink){ keep, &trace }, &info);
	struct profattach_error err;
	struct slice old;
	char text[200] = "";

	assert_true(downgrade_payload(&(struct trace_event){ &metadata,
							     .payload = (const uint8_t *)payload,
							     sizeof(payload) - 1 },
				      &converted, &scratch, &old));
	writer4_event(writer, &(struct writer4_event){ writer4_kind(writer, &metadata), 1, START_NS,
						       old.data, (uint32_t)old.size });
	assert_true(writer4_finish(writer, &err));

	SCOPED_FILE FILE *out = fmemopen(text, sizeof(text), "w");
	(void)read_back(&trace, (struct trace_consumer){ .event = print_event, .context = out });
	(void)fflush(out);
	assert_string_equal(text, "opcode 9: item=thé less=-3 pairs=( ( on=1 n=-2 ) ( on=0 n=3 ) ) "
				  "price=3.5 id=00000001-0002-0003-0405-060708090a0b ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_and_drops_come_back_as_written),
		cmocka_unit_test(names_spliced_in_anywhere_leave_the_trace_as_it_was),
		cmocka_unit_test(fields_of_the_newer_types_keep_their_values),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
