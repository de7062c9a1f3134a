// Names chosen addresses, where a recording would name those that samples happen to hit.
//
//   symbols_probe write TRACE PID...      takes "see ADDRESS" lines, and answers "sync" lines
//   symbols_probe read TRACE [FOLDER...]  prints the frames of each stack's leaf as a JSON line
#include "common/clock.h"
#include "tests/support/trace_file.h"
#include "trigger/base/json.h"
#include "trigger/base/output.h"
#include "trigger/nettrace/reader.h"
#include "trigger/symbols/names.h"
#include "trigger/symbols/symbolizer.h"

#include <err.h>

static struct profattach_error error;

static void check(bool ok)
{
	if (!ok)
		errx(1, "%s", error.what);
}

struct probed {
	struct process process;
	struct address_space *space;
	uint32_t thread;
};

static uint32_t sample_kind(struct trace_writer *writer)
{
	uint8_t buffer[128];
	struct metadata_builder row;
	metadata_begin(&row, buffer, sizeof(buffer), "Universal.Events", 1, "cpu");
	metadata_field(&row, "Value", FIELD_VARUINT);
	return trace_writer_metadata(writer, buffer, metadata_finish(&row, NULL));
}

static void trace_write(const char *path, char **pids, size_t count)
{
	SCOPED(output_release) struct output output = { 0 };
	check(output_open(&output, path, &error));
	struct trace_writer *writer =
		trace_writer_create(output_sink(&output), clock_now_ns(), NULL, 0);
	struct symbolizer *symbolizer = symbolizer_create(writer);
	SCOPED_FREE struct probed *all = calloc(count, sizeof(*all));
	for (struct probed *one = all; one < all + count; one++) {
		check(process_open((pid_t)strtol(*pids++, NULL, 10), &one->process, &error));
		one->thread = trace_writer_thread(writer, (uint32_t)one->process.pid, 0, NULL);
		one->space = address_space_create(symbolizer, &one->process, one->thread,
						  clock_now_ns());
	}
	puts("ready");

	uint32_t kind = sample_kind(writer);
	for (char line[64]; fgets(line, sizeof(line), stdin);) {
		if (strcmp(line, "sync\n") == 0) {
			symbolizer_work(symbolizer, clock_now_ns());
			check(trace_writer_flush(writer, &error));
			puts("synced");
			continue;
		}
		uint64_t address = strtoull(line + strlen("see"), NULL, 0);
		for (struct probed *one = all; one < all + count; one++) {
			struct trace_record sample = { kind, one->thread, clock_now_ns(), "\1",
						       1,    1,		  &address };
			if (trace_writer_event(writer, &sample))
				address_space_see(one->space, &address, 1, sample.time_ns);
		}
	}
	for (struct probed *one = all; one < all + count; one++) {
		address_space_destroy(one->space, clock_now_ns());
		process_close(&one->process);
	}
	symbolizer_destroy(symbolizer);
	check(trace_writer_finish(writer, clock_now_ns(), &error) &&
	      output_finish(&output, &error));
	trace_writer_destroy(writer);
}

struct reading {
	struct names *names;
	struct bytes keys;
};

static bool event_take(void *context, const struct trace_event *event, struct profattach_error *err)
{
	(void)err;
	struct reading *reading = context;
	if (!names_feed(reading->names, event) && event->stack)
		BYTES_APPEND(
			&reading->keys, uint32_t,
			names_key(reading->names, event->thread->pid, event->stack->frames[0]));
	return true;
}

static json_object *frame_json(const struct name_frame *frame)
{
	json_object *json = json_object_new_object();
	json_object_object_add(json, "function", text_json(frame->function));
	json_object_object_add(json, "module", text_json(frame->module));
	json_object_object_add(json, "build_id", text_json(frame->build_id));
	json_object_object_add(json, "file", text_json(frame->file));
	json_object_object_add(json, "line", json_object_new_uint64(frame->line));
	json_object_object_add(json, "inlined", json_object_new_boolean(frame->inlined));
	json_object_object_add(json, "unnamed", json_object_new_boolean(frame->unnamed));
	json_object_object_add(json, "managed", json_object_new_boolean(frame->managed));
	return json;
}

static void trace_read(const char *path, char **folders)
{
	struct reading reading = { names_create() };
	for (; *folders; folders++)
		check(names_add_debug_dir(reading.names, *folders, &error));
	SCOPED_TRACE_READER struct trace_reader *reader = trace_reader_create(
		path, (struct trace_consumer){ .event = event_take, .context = &reading });
	check(trace_file_read(reader, path, &error));
	FOR_EACH (uint32_t, key, &reading.keys) {
		const struct name_frame *frames;
		SCOPED_JSON json_object *json = json_object_new_array();
		for (size_t i = 0, count = names_resolve(reading.names, *key, &frames); i < count;
		     i++)
			json_object_array_add(json, frame_json(&frames[i]));
		puts(json_object_to_json_string(json));
	}
	bytes_release(&reading.keys);
	names_destroy(reading.names);
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	if (argc > 3 && strcmp(argv[1], "write") == 0)
		trace_write(argv[2], argv + 3, (size_t)argc - 3);
	else if (argc > 2 && strcmp(argv[1], "read") == 0)
		trace_read(argv[2], argv + 3);
	else
		errx(2, "see the top of the source for the usage");
	return 0;
}
