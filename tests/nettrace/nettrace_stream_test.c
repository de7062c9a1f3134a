// What the writer writes, the reader reads: whole, in slices, cut short or damaged.
#include "tests/nettrace/nettrace_sample.h"
#include "trigger/nettrace/format.h"
#include "trigger/nettrace/payload.h"

#include <setjmp.h>
#include <stdarg.h>
#undef fail
#include <cmocka.h>

static unsigned rounds(unsigned usual)
{
	const char *scale = getenv("PROFATTACH_ROUNDS_SCALE");
	return usual * (scale ? (unsigned)strtoul(scale, NULL, 10) : 1);
}

static struct trace_reader *read_all(const struct bytes *trace, struct trace_consumer consumer)
{
	struct profattach_error err;
	struct trace_reader *reader = trace_reader_create("sample", consumer);
	assert_true(trace_reader_feed(reader, trace->data, trace->size, &err));
	assert_true(trace_reader_finish(reader, &err));
	return reader;
}

static void random_traces_come_back_the_same_in_slices_of_any_size(void **state)
{
	(void)state;
	for (uint64_t seed = 0, random = 0; seed < rounds(40); seed++) {
		SCOPED_BYTES struct bytes trace = { 0 };
		struct sample_log written = sample_write_random(sample_sink(&trace), seed, 3000);
		struct sample_log read = { 0 };
		struct profattach_error err;
		SCOPED_TRACE_READER struct trace_reader *reader =
			trace_reader_create("sample", sample_logger(&read));

		for (struct cursor in = cursor_over(trace.data, trace.size); cursor_left(&in);) {
			size_t size = 1 + sample_random(&random) % (1U << seed % 16);
			struct slice part = cursor_slice(
				&in, size < cursor_left(&in) ? size : cursor_left(&in));
			assert_true(trace_reader_feed(reader, part.data, part.size, &err));
		}
		assert_true(trace_reader_finish(reader, &err));

		assert_true(sample_came_back(&written, &read, trace_reader_info(reader)));
	}
}

static void a_trace_cut_at_any_offset_gives_all_whole_blocks_and_is_partial(void **state)
{
	(void)state;
	SCOPED_BYTES struct bytes trace = { 0 };
	struct sample_log written = sample_write_random(sample_sink(&trace), 3, 150);
	size_t block_end = strlen(NETTRACE_MAGIC) + 3 * sizeof(uint32_t), known = 0;
	uint32_t header = 0;

	for (size_t size = 1; size < trace.size; size++) {
		struct sample_log read = { 0 };
		SCOPED_TRACE_READER struct trace_reader *reader =
			read_all(&(struct bytes){ trace.data, size }, sample_logger(&read));

		assert_false(trace_reader_info(reader)->complete);
		bool ends_events = size == block_end && header >> BLOCK_KIND_SHIFT == BLOCK_EVENTS;
		assert_true(ends_events ? read.hashes.size > known : read.hashes.size == known);
		known = read.hashes.size;
		assert_true(!known || memcmp(read.hashes.data, written.hashes.data, known) == 0);
		bytes_release(&read.hashes);
		if (size == block_end) {
			memcpy(&header, trace.data + size, sizeof(header));
			block_end += sizeof(header) + header % (1 << BLOCK_KIND_SHIFT);
		}
	}
	assert_int_equal(known, written.hashes.size);
	bytes_release(&written.hashes);
}

static void damage_is_read_or_refused_with_a_remedy(void **state)
{
	(void)state;
	SCOPED_BYTES struct bytes trace = { 0 };
	free(sample_write_random(sample_sink(&trace), 4, 100).hashes.data);
	unsigned refused = 0;
	for (uint64_t random = 0, i = 0; i < rounds(5000); i++) {
		uint8_t *byte = &trace.data[sample_random(&random) % trace.size], before = *byte;
		*byte = (uint8_t)sample_random(&random);
		struct profattach_error err = { 0 };
		SCOPED_TRACE_READER struct trace_reader *reader =
			trace_reader_create("sample", (struct trace_consumer){ 0 });

		if (!trace_reader_feed(reader, trace.data, trace.size, &err)) {
			refused++;
			assert_non_null(strstr(err.what, "sample is "));
			assert_true(strlen(err.remedy) > 0);
			assert_false(trace_reader_finish(reader, &err));
		}
		*byte = before;
	}
	assert_true(refused > 0);
}

struct fixture {
	struct bytes trace;
	struct trace_writer *writer;
	struct trace_record record;
};

static void fixture_begin(struct fixture *fixture, const struct trace_fact *fact)
{
	uint8_t buffer[64];
	struct metadata_builder row;
	metadata_begin(&row, buffer, sizeof(buffer), "Sample", 1, "event");
	*fixture = (struct fixture){ 0 };
	fixture->writer = trace_writer_create(sample_sink(&fixture->trace), 0, fact, fact != NULL);
	fixture->record.metadata =
		trace_writer_metadata(fixture->writer, buffer, metadata_finish(&row, NULL));
	fixture->record.thread = trace_writer_thread(fixture->writer, 500, 501, "main");
}

static struct trace_reader *fixture_read(struct fixture *fixture, struct trace_consumer consumer)
{
	struct profattach_error err;
	assert_true(trace_writer_finish(fixture->writer, 0, &err));
	trace_writer_destroy(fixture->writer);
	struct trace_reader *reader = read_all(&fixture->trace, consumer);
	bytes_release(&fixture->trace);
	return reader;
}

static bool keep_name(void *name, const struct trace_event *event, struct profattach_error *err)
{
	(void)err;
	*(const char **)name = event->thread->name;
	return true;
}

static void names_and_facts_become_valid_utf8_and_are_cut_between_characters(void **state)
{
	(void)state;
	char long_name[1000] = "";
	for (size_t i = 0; i + 3 < sizeof(long_name); i += 3)
		memcpy(long_name + i, "\u20ac", 4);
	struct fixture fixture;
	fixture_begin(&fixture, &(struct trace_fact){ "Command", "a\xff!" });
	trace_writer_thread_rename(fixture.writer, fixture.record.thread, long_name);
	trace_writer_event(fixture.writer, &fixture.record);
	const char *name;

	SCOPED_TRACE_READER struct trace_reader *reader = fixture_read(
		&fixture, (struct trace_consumer){ .event = keep_name, .context = &name });

	assert_string_equal(trace_info_fact(trace_reader_info(reader), "Command"), "a\ufffd!");
	assert_int_equal(strlen(name), 255);
}

static void gaps_past_32_bits_and_events_that_cannot_be_written_are_counted(void **state)
{
	(void)state;
	struct fixture fixture;
	fixture_begin(&fixture, NULL);
	trace_writer_dropped(fixture.writer, fixture.record.thread, UINT64_C(10000000000));
	fixture.record.payload_size = TRACE_PAYLOAD_MAX + 1;
	trace_writer_event(fixture.writer, &fixture.record);
	fixture.record.payload_size = 0;
	fixture.record.metadata = trace_writer_metadata(fixture.writer, "\1a\1\1b\1\0", 7);
	trace_writer_event(fixture.writer, &fixture.record);

	SCOPED_TRACE_READER struct trace_reader *reader =
		fixture_read(&fixture, (struct trace_consumer){ 0 });

	assert_int_equal(trace_reader_info(reader)->events, 0);
	assert_int_equal(trace_reader_info(reader)->dropped, UINT64_C(10000000002));
}

static void a_stack_is_new_once_in_each_process_and_again_when_forgotten(void **state)
{
	(void)state;
	struct fixture fixture;
	fixture_begin(&fixture, NULL);
	struct trace_record *record = &fixture.record;
	record->frames = (const uint64_t[]){ 1, 2 };
	record->frame_count = 2;

	assert_true(trace_writer_event(fixture.writer, record));
	assert_false(trace_writer_event(fixture.writer, record));
	record->thread = trace_writer_thread(fixture.writer, 500, 502, NULL);
	assert_false(trace_writer_event(fixture.writer, record));
	record->thread = trace_writer_thread(fixture.writer, 600, 600, NULL);
	assert_true(trace_writer_event(fixture.writer, record));
	trace_writer_forget_stacks(fixture.writer);
	assert_true(trace_writer_event(fixture.writer, record));

	trace_reader_destroy(fixture_read(&fixture, (struct trace_consumer){ 0 }));
}

static void the_writer_forgets_old_stacks_when_there_are_ever_more(void **state)
{
	(void)state;
	struct fixture fixture;
	fixture_begin(&fixture, NULL);
	uint64_t frames[1024] = { 0 };
	fixture.record.frames = frames;
	fixture.record.frame_count = COUNT_OF(frames);
	for (frames[0] = 0; frames[0] < 3000; frames[0]++)
		trace_writer_event(fixture.writer, &fixture.record);
	frames[0] = 0;

	assert_true(trace_writer_event(fixture.writer, &fixture.record));

	SCOPED_TRACE_READER struct trace_reader *reader =
		fixture_read(&fixture, (struct trace_consumer){ 0 });
	assert_int_equal(trace_reader_info(reader)->events, 3001);
}

static bool refuse(void *calls, const void *data, size_t size, struct profattach_error *err)
{
	(void)data, (void)size;
	++*(int *)calls;
	error_set(err, PROFATTACH_FAILED, ENOSPC, "make room", "cannot write");
	return false;
}

static void the_first_failure_of_the_sink_sticks(void **state)
{
	(void)state;
	int calls = 0;
	struct trace_writer *writer =
		trace_writer_create((struct sink){ refuse, &calls }, 0, NULL, 0);
	struct profattach_error first, second;

	assert_false(trace_writer_flush(writer, &first));
	trace_writer_dropped(writer, trace_writer_thread(writer, 1, 1, NULL), 1);
	assert_false(trace_writer_finish(writer, 1, &second));

	assert_int_equal(calls, 1);
	assert_int_equal(second.os_errno, ENOSPC);
	trace_writer_destroy(writer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_traces_come_back_the_same_in_slices_of_any_size),
		cmocka_unit_test(a_trace_cut_at_any_offset_gives_all_whole_blocks_and_is_partial),
		cmocka_unit_test(damage_is_read_or_refused_with_a_remedy),
		cmocka_unit_test(names_and_facts_become_valid_utf8_and_are_cut_between_characters),
		cmocka_unit_test(gaps_past_32_bits_and_events_that_cannot_be_written_are_counted),
		cmocka_unit_test(a_stack_is_new_once_in_each_process_and_again_when_forgotten),
		cmocka_unit_test(the_writer_forgets_old_stacks_when_there_are_ever_more),
		cmocka_unit_test(the_first_failure_of_the_sink_sticks),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
