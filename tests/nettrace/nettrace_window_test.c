// A window keeps the newest events, the names that they need, and no more than its memory.
#include "common/clock.h"
#include "tests/nettrace/nettrace_sample.h"
#include "trigger/nettrace/window.h"
#include "trigger/symbols/notes.h"

#include <setjmp.h>
#include <stdarg.h>
#undef fail
#include <cmocka.h>

enum {
	PID = 700,
	MEMORY = 1 << 20,
};

struct live {
	struct trace_window *window;
	struct note_writer notes;
	struct trace_record sample;
	uint64_t frames[8];
};

struct snapshot {
	struct trace_info info;
	uint64_t kept_ns, samples, first_sample_ns;
	uint64_t notes[NOTE_KINDS];
};

static void live_begin(struct live *live, uint64_t span_ns)
{
	*live = (struct live){ trace_window_create(span_ns, MEMORY) };
	struct trace_writer *writer =
		trace_writer_create(trace_window_sink(live->window), 0, NULL, 0);
	uint8_t buffer[64];
	struct metadata_builder row;
	metadata_begin(&row, buffer, sizeof(buffer), "Universal.Events", 1, "cpu");
	live->notes.trace = writer;
	live->sample = (struct trace_record){
		trace_writer_metadata(writer, buffer, metadata_finish(&row, NULL)),
		trace_writer_thread(writer, PID, PID, "main"), .frames = live->frames,
		.frame_count = COUNT_OF(live->frames)
	};
}

static void live_end(struct live *live)
{
	trace_writer_destroy(live->notes.trace);
	trace_window_destroy(live->window);
}

// One each millisecond.
static void live_sample(struct live *live, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		live->sample.time_ns += NS_PER_MS;
		live->frames[0] = i % 100;
		trace_writer_event(live->notes.trace, &live->sample);
	}
}

static void live_map(struct live *live, uint32_t pid, uint64_t id, uint64_t start, bool exits)
{
	SCOPED_BYTES struct bytes notes = { 0 };
	NOTE_ADD(&notes, NOTE_MAPPING, { id }, { start }, { start + 100 }, { 0 },
		 { .text = "lib.so" }, { 0 });
	NOTE_ADD(&notes, NOTE_SYMBOL, { id }, { id }, { start }, { start + 9 }, { .text = "work" });
	if (exits)
		note_add(&notes, NOTE_PROCESS_EXIT, NULL);
	uint32_t thread = trace_writer_thread(live->notes.trace, pid, 0, NULL);
	notes_write(&live->notes, &notes, thread, live->sample.time_ns);
	trace_writer_thread_end(live->notes.trace, thread);
}

static bool count(void *context, const struct trace_event *event, struct profattach_error *err)
{
	(void)err;
	struct snapshot *snapshot = context;
	enum note_kind kind = note_kind_of(event->metadata);
	if (kind < NOTE_KINDS) {
		snapshot->notes[kind] += event->thread->pid == PID;
		return true;
	}
	assert_string_equal(event->thread->name, "main");
	assert_int_equal(event->stack->frame_count, 8);
	if (!snapshot->samples++)
		snapshot->first_sample_ns = event->time_ns;
	return true;
}

static struct snapshot live_snapshot(struct live *live)
{
	struct profattach_error err;
	struct snapshot snapshot = { 0 };
	SCOPED_TRACE_READER struct trace_reader *reader = trace_reader_create(
		"snapshot", (struct trace_consumer){ .event = count, .context = &snapshot });
	assert_true(trace_writer_flush(live->notes.trace, &err));
	assert_true(trace_window_write(live->window, trace_reader_sink(reader), &snapshot.kept_ns,
				       &err));
	assert_true(trace_reader_finish(reader, &err));
	snapshot.info = *trace_reader_info(reader);
	assert_true(snapshot.info.complete);
	assert_int_equal(snapshot.info.end_ns - snapshot.info.start_ns, snapshot.kept_ns);
	return snapshot;
}

static void a_span_longer_than_the_trace_keeps_all_of_it(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 10; seed++) {
		struct trace_window *window = trace_window_create(UINT64_MAX, 4 * MEMORY);
		struct sample_log written =
			sample_write_random(trace_window_sink(window), seed, 5000);
		struct sample_log read = { 0 };
		struct profattach_error err;
		SCOPED_TRACE_READER struct trace_reader *reader =
			trace_reader_create("copy", sample_logger(&read));

		assert_true(trace_window_finish(window, &err));
		assert_true(trace_window_write(window, trace_reader_sink(reader), NULL, &err));

		assert_true(sample_came_back(&written, &read, trace_reader_info(reader)));
		trace_window_destroy(window);
	}
}

static void each_snapshot_has_the_last_span_its_drops_and_the_oldest_names(void **state)
{
	(void)state;
	struct live live;
	struct profattach_error err;
	live_begin(&live, 2 * NS_PER_S);
	live_map(&live, PID, 1, 4096, false);

	for (unsigned round = 1; round <= 3; round++) {
		live_sample(&live, 50000);
		trace_writer_dropped(live.notes.trace, live.sample.thread, round);
		assert_true(trace_writer_flush(live.notes.trace, &err));
		live_sample(&live, 1000);
		struct snapshot snapshot = live_snapshot(&live);

		assert_int_equal(snapshot.kept_ns, 2 * NS_PER_S);
		assert_int_equal(snapshot.samples, 2001);
		assert_int_equal(snapshot.first_sample_ns, live.sample.time_ns - 2 * NS_PER_S);
		assert_int_equal(snapshot.info.dropped, round);
		assert_int_equal(snapshot.notes[NOTE_MAPPING], 1);
		assert_int_equal(snapshot.notes[NOTE_SYMBOL], 1);
	}
	trace_window_advance(live.window, live.sample.time_ns + NS_PER_S);
	assert_int_equal(live_snapshot(&live).samples, 1001);
	live_end(&live);
}

static void short_of_memory_the_stretch_is_shorter_and_has_no_holes(void **state)
{
	(void)state;
	struct live live;
	live_begin(&live, 1000 * NS_PER_S);
	live_sample(&live, 200000);

	struct snapshot snapshot = live_snapshot(&live);

	assert_in_range(snapshot.samples, MEMORY / 128, MEMORY / 32);
	assert_int_equal(snapshot.samples, snapshot.kept_ns / NS_PER_MS + 1);
	live_end(&live);
}

static void names_of_ended_processes_and_replaced_mappings_do_not_pile_up(void **state)
{
	(void)state;
	struct live live;
	live_begin(&live, 10 * NS_PER_MS);
	live_map(&live, PID, 1, 4096, false);
	for (uint32_t i = 1; i <= 20000; i++) {
		live_map(&live, PID + i, 2 * i, 4096, true);
		live_map(&live, PID - 1, 2 * i + 1, 8192, false);
		live_sample(&live, 1);
	}

	struct snapshot snapshot = live_snapshot(&live);

	assert_in_range(snapshot.info.events, 10, 1000);
	assert_int_equal(snapshot.notes[NOTE_MAPPING], 1);
	assert_int_equal(snapshot.notes[NOTE_SYMBOL], 1);
	live_end(&live);
}

static void symbols_outlast_their_process_for_a_later_one_with_the_same_mapping(void **state)
{
	(void)state;
	struct live live;
	live_begin(&live, 10 * NS_PER_MS);
	live_map(&live, PID, 1, 4096, true);
	for (uint32_t i = 1; i <= 1000; i++) {
		live_map(&live, PID + i, 1 + i, 4096, true);
		live_sample(&live, 10);
	}
	assert_int_equal(live_snapshot(&live).notes[NOTE_SYMBOL], 0);

	live_map(&live, PID - 1, 1, 4096, false);

	assert_int_equal(live_snapshot(&live).notes[NOTE_SYMBOL], 1);
	live_end(&live);
}

static void names_that_are_all_needed_still_stay_within_the_memory(void **state)
{
	(void)state;
	struct live live;
	live_begin(&live, 10 * NS_PER_MS);
	for (uint64_t i = 1; i <= 50000; i++) {
		live_map(&live, PID, i, i * 4096, false);
		live_sample(&live, 1);
	}

	struct snapshot snapshot = live_snapshot(&live);

	assert_in_range(snapshot.info.events, 1000, MEMORY / 48);
	assert_int_equal(snapshot.samples, 11);
	live_end(&live);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_span_longer_than_the_trace_keeps_all_of_it),
		cmocka_unit_test(each_snapshot_has_the_last_span_its_drops_and_the_oldest_names),
		cmocka_unit_test(short_of_memory_the_stretch_is_shorter_and_has_no_holes),
		cmocka_unit_test(names_of_ended_processes_and_replaced_mappings_do_not_pile_up),
		cmocka_unit_test(
			symbols_outlast_their_process_for_a_later_one_with_the_same_mapping),
		cmocka_unit_test(names_that_are_all_needed_still_stay_within_the_memory),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
