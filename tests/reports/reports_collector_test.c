// A collector that is fed live, and every format on traces that are cut or damaged.
#include "common/clock.h"
#include "tests/reports/render.h"
#include "trigger/symbols/notes.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/eventfd.h>

#include <cmocka.h>

enum {
	PID = 100,
	MAIN = 0x1000,
	WORK = 0x2000,
};

struct recording {
	struct bytes bytes;
	size_t fed;
	struct trace_writer *writer;
	uint32_t thread, cpu, alloc;
	uint64_t time_ns;
};

static struct profattach_error err;

static bool bytes_take(void *context, const void *data, size_t size, struct profattach_error *e)
{
	(void)e;
	bytes_append(context, data, size);
	return true;
}

static uint32_t kind_add(struct recording *recording, const char *provider, const char *name,
			 unsigned field_count)
{
	uint8_t buffer[256];
	struct metadata_builder row;
	metadata_begin(&row, buffer, sizeof(buffer), provider, 1, name);
	while (field_count--)
		metadata_field(&row, "Value", FIELD_U64);
	return trace_writer_metadata(recording->writer, buffer, metadata_finish(&row, NULL));
}

static void recording_begin(struct recording *recording, bool with_names)
{
	recording->writer =
		trace_writer_create((struct sink){ bytes_take, &recording->bytes }, 0, NULL, 0);
	recording->thread = trace_writer_thread(recording->writer, PID, PID, "main");
	SCOPED_BYTES struct bytes notes = { 0 };
	NOTE_ADD(&notes, NOTE_MAPPING, { 1 }, { MAIN }, { 0x9000 }, { 0 }, { .text = "/a" }, { 0 });
	NOTE_ADD(&notes, NOTE_SYMBOL, { 1 }, { 1 }, { MAIN }, { MAIN + 9 }, { .text = "main" });
	NOTE_ADD(&notes, NOTE_SYMBOL, { 2 }, { 1 }, { WORK }, { WORK + 9 }, { .text = "work" });
	if (with_names)
		notes_write(&(struct note_writer){ recording->writer }, &notes, recording->thread,
			    0);
	recording->cpu = kind_add(recording, "Universal.Events", "cpu", 1);
	recording->alloc = kind_add(recording, "Profattach.Heap", "alloc", 3);
}

static void recording_release(struct recording *recording)
{
	trace_writer_destroy(recording->writer);
	bytes_release(&recording->bytes);
}

// Each field has the value.
static void event_add(struct recording *recording, uint32_t kind, uint64_t value)
{
	const uint64_t payload[] = { value, value, value }, frames[] = { WORK, MAIN };
	struct trace_record record = {
		kind,
		recording->thread,
		recording->time_ns += NS_PER_MS,
		payload,
		kind == recording->cpu ? sizeof(value) : sizeof(payload),
		2,
		frames,
	};
	(void)trace_writer_event(recording->writer, &record);
	assert_true(trace_writer_flush(recording->writer, &err));
}

// Feeds what is new, a byte at a time, and takes a profile.
static void view(struct recording *recording, struct collector *collector, struct profile *profile)
{
	struct sink sink = collector_sink(collector);
	for (; recording->fed < recording->bytes.size; recording->fed++)
		assert_true(
			sink.write(sink.context, recording->bytes.data + recording->fed, 1, &err));
	profile_release(profile);
	assert_true(collector_profile(collector, PROFILE_BY_FUNCTION, profile, &err));
}

static const char *leaf_of_only_entry(const struct profile *profile)
{
	assert_int_equal(profile->entry_count, 1);
	const struct profile_stack *stack = &profile->stacks[profile->entries[0].stack];
	return profile->frames[stack->frames[stack->depth - 1]].function;
}

static void a_reset_restarts_the_counts_and_keeps_names_and_live_blocks(void **state)
{
	(void)state;
	SCOPED(recording_release) struct recording recording = { 0 };
	SCOPED_PROFILE struct profile profile = { 0 };
	struct collector *collector;
	assert_true(collector_create(NULL, NULL, &collector, &err));
	view(&recording, collector, &profile);
	assert_int_equal(profile.entry_count, 0);

	recording_begin(&recording, true);
	for (uint64_t round = 1; round <= 4; round++) {
		event_add(&recording, recording.cpu, round);
		if (round == 3)
			event_add(&recording, recording.alloc, 64);
		view(&recording, collector, &profile);
		collector_reset(collector);

		assert_string_equal(leaf_of_only_entry(&profile), "work");
		assert_int_equal(profile.totals[MEASURE_CPU].value, round);
		assert_int_equal(profile.totals[MEASURE_ALLOCATED].value, round == 3 ? 64 : 0);
		assert_int_equal(profile.totals[MEASURE_LIVE].value, round >= 3 ? 64 : 0);
		assert_int_equal(profile.duration_ns, (round == 3 ? 2 : 1) * NS_PER_MS);
	}
	collector_destroy(collector);
	assert_string_equal(leaf_of_only_entry(&profile), "work");
}

static void the_next_trace_is_named_by_the_one_before(void **state)
{
	(void)state;
	SCOPED(recording_release) struct recording first = { 0 }, second = { 0 };
	SCOPED_PROFILE struct profile profile = { 0 };
	struct collector *collector;
	assert_true(collector_create(NULL, NULL, &collector, &err));
	recording_begin(&first, true);
	event_add(&first, first.alloc, 64);
	view(&first, collector, &profile);

	assert_true(collector_next_trace(collector, &err));
	recording_begin(&second, false);
	event_add(&second, second.cpu, 5);
	view(&second, collector, &profile);
	collector_destroy(collector);

	assert_string_equal(leaf_of_only_entry(&profile), "work");
	assert_int_equal(profile.totals[MEASURE_CPU].value, 5);
	assert_int_equal(profile.totals[MEASURE_LIVE].value, 0);
	assert_int_equal(profile.events, 1);
}

static void every_format_survives_cuts_and_damage(void **state)
{
	(void)state;
	SCOPED(recording_release) struct recording recording = { 0 };
	recording_begin(&recording, true);
	size_t format_count = 0;
	while (report_formats[format_count])
		format_count++;
	for (uint64_t i = 1; i <= 6; i++)
		event_add(&recording, i % 2 ? recording.cpu : recording.alloc, i * NS_PER_MS);
	struct bytes *bytes = &recording.bytes;
	const struct report_options plain = { 0 };
	const struct report_options fussy = { .filter.threads = "m*",
					      .function = "work",
					      .lines = true };
	assert_int_equal(render_every_format(bytes->data, bytes->size, &fussy), format_count);

	unsigned seed = 1;
	for (size_t at = 0; at < bytes->size; at += 1 + rand_r(&seed) % 5) {
		size_t count = render_every_format(bytes->data, at, &plain);
		assert_true(count == format_count || (count == 0 && at < bytes->size / 4));
		uint8_t flipped = (uint8_t)(1 << rand_r(&seed) % 8);
		bytes->data[at] ^= flipped;
		(void)render_every_format(bytes->data, bytes->size, at % 2 ? &plain : &fussy);
		bytes->data[at] ^= flipped;
	}
}

static void a_cancelled_report_stops(void **state)
{
	(void)state;
	SCOPED_FD int cancel_fd = eventfd(1, EFD_CLOEXEC);
	const struct operation operation = { .cancel_fd = cancel_fd };

	assert_false(report_render("/proc/self/exe", report_formats[0], NULL, &operation,
				   STDOUT_FILENO, &err));

	assert_int_equal(err.os_errno, ECANCELED);
}

static void values_are_spelled_with_three_digits(void **state)
{
	(void)state;
	static const struct {
		enum measure_unit unit;
		uint64_t value;
		const char *text;
	} cases[] = {
		{ UNIT_NANOSECONDS, 999, "999 ns" },
		{ UNIT_NANOSECONDS, 999999999, "1.00 s" },
		{ UNIT_NANOSECONDS, 12340000, "12.3 ms" },
		{ UNIT_BYTES, 1536, "1.50 KiB" },
		{ UNIT_BYTES, 0, "0" },
		{ UNIT_COUNT, UINT64_MAX, "18,446,744,073,709,551,615" },
	};
	char text[MEASURE_TEXT_SIZE];
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(measure_format(cases[i].unit, cases[i].value, text),
				    cases[i].text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reset_restarts_the_counts_and_keeps_names_and_live_blocks),
		cmocka_unit_test(the_next_trace_is_named_by_the_one_before),
		cmocka_unit_test(every_format_survives_cuts_and_damage),
		cmocka_unit_test(a_cancelled_report_stops),
		cmocka_unit_test(values_are_spelled_with_three_digits),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
