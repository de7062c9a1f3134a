// Writes a trace to standard output.
//
//   nettrace_make random SEED STEPS
//   nettrace_make every-type
//   nettrace_make pairs COUNT      events of two integers; prints the writer's ns for each to
//   stderr nettrace_make window FILE MS   the last MS milliseconds of FILE
#include "common/clock.h"
#include "tests/nettrace/nettrace_sample.h"
#include "trigger/nettrace/window.h"

#include <fcntl.h>

enum {
	WINDOW_MEMORY = 256 << 20
};

static bool print(void *ns_spent, const void *data, size_t size, struct profattach_error *err)
{
	uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	bool written = fwrite(data, 1, size, stdout) == size;
	*(uint64_t *)ns_spent += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	return written || fail_system(err, "write");
}

static bool write_pairs(struct sink sink, uint64_t count, struct profattach_error *err)
{
	uint8_t buffer[128];
	struct metadata_builder row;
	metadata_begin(&row, buffer, sizeof(buffer), "Bench", 1, "pair");
	metadata_field(&row, "a", FIELD_U64);
	metadata_field(&row, "b", FIELD_U64);
	struct trace_writer *writer = trace_writer_create(sink, 0, NULL, 0);
	uint32_t kind = trace_writer_metadata(writer, buffer, metadata_finish(&row, NULL));
	const uint32_t threads[] = { trace_writer_thread(writer, 900, 900, "one"),
				     trace_writer_thread(writer, 900, 901, "two") };
	uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), payload[2];
	struct trace_record record = { kind, .payload = payload, .payload_size = sizeof(payload) };
	for (uint64_t i = 0; i < count; i++) {
		uint64_t noise = i * UINT64_C(0x9e3779b97f4a7c15) >> 58;
		record.thread = threads[noise & 1];
		record.time_ns += 10 + noise;
		payload[0] = i;
		payload[1] = 2 * i;
		trace_writer_event(writer, &record);
	}
	uint64_t spent_ns =
		clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns - *(uint64_t *)sink.context;
	fprintf(stderr, "%.2f\n", (double)spent_ns / (double)count);
	bool finished = trace_writer_finish(writer, record.time_ns, err);
	trace_writer_destroy(writer);
	return finished;
}

static bool write_window(struct sink sink, const char *path, uint64_t span_ms,
			 struct profattach_error *err)
{
	SCOPED_BYTES struct bytes trace = { 0 };
	if (!bytes_append_file(&trace, AT_FDCWD, path, WINDOW_MEMORY))
		return fail_system(err, "read the trace");
	struct trace_window *window = trace_window_create(span_ms * NS_PER_MS, WINDOW_MEMORY);
	struct sink in = trace_window_sink(window);
	bool written = in.write(in.context, trace.data, trace.size, err) &&
		       trace_window_finish(window, err) &&
		       trace_window_write(window, sink, NULL, err);
	trace_window_destroy(window);
	return written;
}

int main(int argc, char **argv)
{
	uint64_t ns_spent = 0;
	struct sink sink = { print, &ns_spent };
	struct profattach_error err = { .what = "unknown arguments" };
	const char *mode = argc > 1 ? argv[1] : "";
	uint64_t last = strtoull(argv[argc - 1], NULL, 10);
	bool done = true;
	if (argc == 4 && strcmp(mode, "random") == 0)
		free(sample_write_random(sink, strtoull(argv[2], NULL, 10), last).hashes.data);
	else if (strcmp(mode, "every-type") == 0)
		sample_write_every_type(sink);
	else if (strcmp(mode, "pairs") == 0)
		done = write_pairs(sink, last, &err);
	else
		done = argc == 4 && strcmp(mode, "window") == 0 &&
		       write_window(sink, argv[2], last, &err);
	if (!done)
		fprintf(stderr, "%s\n", err.what);
	return !done;
}
