// Writes the tests' traces through the real writer.
#include "tests/nettrace/nettrace_sample.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
	KINDS = 200,
	THREADS = 12,
	ROW_SIZE = 2048,
};

static bool collect(void *trace, const void *data, size_t size, struct profattach_error *err)
{
	bytes_append(trace, data, size);
	return !((struct bytes *)trace)->failed || fail_memory(err);
}

struct sink sample_sink(struct bytes *trace)
{
	return (struct sink){ collect, trace };
}

uint64_t sample_random(uint64_t *state)
{
	++*state;
	return XXH3_64bits(state, sizeof(*state));
}

static void log_add(struct sample_log *log, uint32_t id, const struct trace_thread *thread,
		    const struct trace_record *record)
{
	const uint64_t numbers[] = { id, thread->pid, thread->tid, record->time_ns };
	uint64_t hash = XXH64(numbers, sizeof(numbers), 0);
	hash = XXH64(thread->name, strlen(thread->name), hash);
	hash = XXH64(record->payload, record->payload_size, hash);
	hash = XXH64(record->frames, record->frame_count * sizeof(uint64_t), hash);
	hash = XXH64(record->activity, record->activity ? 2 * sizeof(struct guid) : 0, hash);
	BYTES_APPEND(&log->hashes, uint64_t, hash);
}

static bool log_event(void *log, const struct trace_event *event, struct profattach_error *err)
{
	(void)err;
	struct trace_record record = { .time_ns = event->time_ns,
				       .payload = event->payload,
				       .payload_size = event->payload_size,
				       .frame_count = event->stack ? event->stack->frame_count : 0,
				       .frames = event->stack ? event->stack->frames : NULL,
				       .activity = event->activity };
	log_add(log, event->metadata->id, event->thread, &record);
	return true;
}

struct trace_consumer sample_logger(struct sample_log *log)
{
	return (struct trace_consumer){ .event = log_event, .context = log };
}

struct sample {
	struct trace_writer *writer;
	uint64_t state;
	struct sample_log log;
	struct sample_thread {
		uint32_t number, pid, tid;
		char name[16];
	} threads[THREADS];
};

static uint64_t below(struct sample *sample, uint64_t limit)
{
	return sample_random(&sample->state) % limit;
}

// Mostly small, and now and then as large as `bits` allow.
static uint64_t skewed(struct sample *sample, unsigned bits)
{
	return below(sample, UINT64_C(1) << below(sample, bits + 1));
}

static void write_event(struct sample *sample, const struct sample_thread *thread)
{
	uint32_t id = 1 + skewed(sample, 8) % KINDS;
	uint8_t row[ROW_SIZE];
	struct metadata_builder builder;
	metadata_begin(&builder, row, sizeof(row), "Sample", id, "event");
	uint64_t payload[32], frames[32], stack = skewed(sample, 9);
	for (size_t i = 0; i < COUNT_OF(payload); i++) {
		payload[i] = sample_random(&sample->state);
		frames[i] = (stack + 1) << 32 | i;
	}
	struct guid activity[2] = { { { 1, skewed(sample, 8) } }, { { below(sample, 2) } } };
	sample->log.end_ns += skewed(sample, 30);
	struct trace_record record = {
		trace_writer_metadata(sample->writer, row, metadata_finish(&builder, NULL)),
		thread->number,
		sample->log.end_ns,
		payload,
		skewed(sample, 8),
		stack % COUNT_OF(frames),
		frames,
		below(sample, 4) ? NULL : activity,
	};
	trace_writer_event(sample->writer, &record);
	log_add(&sample->log, id,
		&(struct trace_thread){ 0, thread->pid, thread->tid, thread->name }, &record);
}

static void step(struct sample *sample)
{
	struct profattach_error err;
	struct sample_thread *thread = &sample->threads[below(sample, THREADS)];
	if (!thread->number) {
		*thread = (struct sample_thread){ 0, 1 + below(sample, 3), skewed(sample, 12) };
		thread->number =
			trace_writer_thread(sample->writer, thread->pid, thread->tid, NULL);
	}
	uint64_t choice = below(sample, 100);
	if (choice < 3) {
		snprintf(thread->name, sizeof(thread->name), "n\u00e9%u",
			 (unsigned)below(sample, 99));
		trace_writer_thread_rename(sample->writer, thread->number, thread->name);
	} else if (choice < 6) {
		trace_writer_thread_end(sample->writer, thread->number);
		thread->number = 0;
	} else if (choice < 9) {
		uint64_t count = skewed(sample, 12);
		trace_writer_dropped(sample->writer, thread->number, count);
		sample->log.dropped += count;
	} else if (choice < 11) {
		trace_writer_flush(sample->writer, &err);
	} else if (choice == 11 && !below(sample, 8)) {
		trace_writer_forget_stacks(sample->writer);
	} else {
		write_event(sample, thread);
	}
}

static void finish(struct trace_writer *writer, uint64_t end_ns)
{
	struct profattach_error err;
	if (!trace_writer_finish(writer, end_ns, &err))
		abort();
	trace_writer_destroy(writer);
}

struct sample_log sample_write_random(struct sink sink, uint64_t seed, unsigned steps)
{
	const struct trace_fact fact = { "Command", "sample" };
	struct sample sample = { trace_writer_create(sink, SAMPLE_START_NS, &fact, 1), seed << 32,
				 .log.end_ns = SAMPLE_START_NS };
	for (unsigned i = 0; i < steps; i++)
		step(&sample);
	finish(sample.writer, ++sample.log.end_ns);
	return sample.log;
}

bool sample_came_back(struct sample_log *written, struct sample_log *read,
		      const struct trace_info *info)
{
	const char *command = trace_info_fact(info, "Command");
	bool same = info->complete && info->dropped == written->dropped &&
		    info->start_ns == SAMPLE_START_NS && info->end_ns == written->end_ns &&
		    command && strcmp(command, "sample") == 0 &&
		    read->hashes.size == written->hashes.size &&
		    memcmp(read->hashes.data, written->hashes.data, read->hashes.size) == 0;
	bytes_release(&read->hashes);
	bytes_release(&written->hashes);
	return same;
}

#define SCALAR(name, code, type, ...)                                                              \
	(metadata_field(&row, name, code), BYTES_APPEND(&payload, type, __VA_ARGS__))
#define RAW(text) bytes_append(&payload, text, sizeof(text) - 1)

void sample_write_every_type(struct sink sink)
{
	uint8_t buffer[ROW_SIZE];
	SCOPED_BYTES struct bytes payload = { 0 };
	struct metadata_builder row;
	metadata_begin(&row, buffer, sizeof(buffer), "Sample", 7, "every_type");
	metadata_field(&row, "relative", FIELD_REL_LOC);
	metadata_type(&row, FIELD_U8, 0);
	RAW("\x05\0\x02\0");
	metadata_field(&row, "absolute", FIELD_DATA_LOC);
	metadata_type(&row, FIELD_U8, 0);
	RAW("\x08\0\x03\0");
	metadata_name(&row, "fixed");
	metadata_type(&row, FIELD_FIXED_ARRAY, 3);
	metadata_type(&row, FIELD_U8, 0);
	RAW("\1\2\3");
	SCALAR("bool32", FIELD_BOOL32, uint32_t, 1);
	SCALAR("bool8", FIELD_BOOL8, uint8_t, 0);
	SCALAR("i8", FIELD_I8, int8_t, INT8_MIN);
	SCALAR("u8", FIELD_U8, uint8_t, UINT8_MAX);
	SCALAR("i16", FIELD_I16, int16_t, INT16_MIN);
	SCALAR("u16", FIELD_U16, uint16_t, UINT16_MAX);
	SCALAR("i32", FIELD_I32, int32_t, INT32_MIN);
	SCALAR("u32", FIELD_U32, uint32_t, UINT32_MAX);
	SCALAR("i64", FIELD_I64, int64_t, INT64_MIN);
	SCALAR("u64", FIELD_U64, uint64_t, UINT64_MAX);
	SCALAR("f32", FIELD_F32, float, 1.5F);
	SCALAR("f64", FIELD_F64, double, -0.1);
	SCALAR("unit16", FIELD_UTF16, uint16_t, 0xe9);
	SCALAR("unit8", FIELD_UTF8, char, 'x');
	SCALAR("time", FIELD_DATE_TIME, uint64_t, 132223104001234567);
	SCALAR("guid", FIELD_GUID, struct guid,
	       { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16 });
	metadata_field(&row, "varint", FIELD_VARINT);
	bytes_append_varint(&payload, 599);
	metadata_field(&row, "varuint", FIELD_VARUINT);
	bytes_append_varint(&payload, UINT64_MAX);
	metadata_field(&row, "utf16", FIELD_UTF16_STRING);
	bytes_append(&payload, u"t\u00e9\U0001f375", sizeof(u"t\u00e9\U0001f375"));
	metadata_array(&row, "utf8", FIELD_UTF8);
	RAW("\3\0t\xc3\xa9");
	metadata_array(&row, "lines", FIELD_OBJECT);
	metadata_field(&row, "count", FIELD_U8);
	metadata_array(&row, "sizes", FIELD_I16);
	metadata_object_end(&row);
	RAW("\2\0\7\1\0\xff\xff\6\0\0");
	metadata_field(&row, "point", FIELD_OBJECT);
	SCALAR("x", FIELD_U8, uint8_t, 4);
	metadata_object_end(&row);
	metadata_field(&row, "grid", FIELD_ARRAY);
	metadata_type(&row, FIELD_FIXED_ARRAY, 2);
	metadata_type(&row, FIELD_U8, 0);
	RAW("\2\0\1\2\3\4");
	struct metadata_options options = { .keywords = 0x30, .level = 4, .version = 2 };

	struct trace_writer *writer = trace_writer_create(sink, SAMPLE_START_NS, NULL, 0);
	struct trace_record record = { trace_writer_metadata(writer, buffer,
							     metadata_finish(&row, &options)),
				       trace_writer_thread(writer, 10, 11, "main"),
				       SAMPLE_START_NS + 1, payload.data, payload.size };
	trace_writer_event(writer, &record);
	finish(writer, record.time_ns);
}
