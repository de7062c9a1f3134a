// Writes a trace to standard output from the script on standard input that composer.py makes.
//
// A line is a command and its words. Texts and payloads are in hexadecimal, after an "x".
#include "trigger/base/bytes.h"
#include "trigger/base/output.h"
#include "trigger/nettrace/writer.h"

#include <err.h>

static char *rest;
static struct trace_writer *writer;
static struct bytes records;
static uint64_t latest_ns;

static uint64_t number(void)
{
	return strtoull(rest, &rest, 10);
}

// The memory is never freed: `repeat` uses it again.
static char *bytes(size_t *size_out)
{
	char *hex = strchr(rest, 'x') + 1;
	size_t size = strcspn(hex, " \n") / 2;
	char *data = calloc(size + 1, 1);
	for (size_t i = 0; i < size; i++)
		data[i] = (char)strtoul((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	rest = hex + 2 * size;
	if (size_out)
		*size_out = size;
	return data;
}

static void kind_add(void)
{
	uint8_t buffer[METADATA_ROW_MAX];
	struct metadata_builder row;
	char *provider = bytes(NULL), *name = bytes(NULL);
	metadata_begin(&row, buffer, sizeof(buffer), provider, (uint32_t)number(), name);
	while (*rest != '\n') {
		name = bytes(NULL);
		uint64_t type = number(), element = number();
		if (element)
			metadata_array(&row, name, element);
		else
			metadata_field(&row, name, type);
	}
	if (!trace_writer_metadata(writer, buffer, metadata_finish(&row, NULL)))
		errx(1, "bad kind of event");
}

static void event_add(void)
{
	struct trace_record record = { .metadata = (uint32_t)number() };
	record.thread = (uint32_t)number();
	record.time_ns = latest_ns = number();
	record.payload = bytes(&record.payload_size);
	size_t size;
	const void *activity = bytes(&size);
	record.activity = size ? activity : NULL;
	record.frames = (void *)bytes(&size);
	record.frame_count = size / sizeof(uint64_t);
	(void)trace_writer_event(writer, &record);
	if (record.frame_count)
		bytes_append(&records, &record, sizeof(record));
}

// Writes more of the events with stacks so far, picked at random.
static void repeat(void)
{
	uint64_t count = number(), step_ns = number();
	unsigned seed = 1;
	for (size_t known = BYTES_COUNT(struct trace_record, &records); known && count; count--) {
		struct trace_record *record =
			&BYTES_ITEMS(struct trace_record, &records)[(size_t)rand_r(&seed) % known];
		record->time_ns = latest_ns += step_ns;
		(void)trace_writer_event(writer, record);
	}
}

int main(void)
{
	struct profattach_error err;
	struct output output;
	bool fine = output_open(&output, "-", &err);
	char *line = NULL;
	for (size_t capacity = 0; fine && getline(&line, &capacity, stdin) > 0;) {
		rest = line;
		const char *command = strsep(&rest, " ");
		if (strcmp(command, "begin") == 0) {
			uint64_t start_ns = number();
			struct trace_fact fact = { "Command", bytes(NULL) };
			writer = trace_writer_create(output_sink(&output), start_ns, &fact, 1);
		} else if (strcmp(command, "kind") == 0) {
			kind_add();
		} else if (strcmp(command, "thread") == 0) {
			uint32_t pid = (uint32_t)number(), tid = (uint32_t)number();
			(void)trace_writer_thread(writer, pid, tid, bytes(NULL));
		} else if (strcmp(command, "rename") == 0) {
			uint32_t thread = (uint32_t)number();
			trace_writer_thread_rename(writer, thread, bytes(NULL));
		} else if (strcmp(command, "dropped") == 0) {
			uint32_t thread = (uint32_t)number();
			trace_writer_dropped(writer, thread, number());
		} else if (strcmp(command, "event") == 0) {
			event_add();
		} else if (strcmp(command, "repeat") == 0) {
			repeat();
		} else if (strcmp(command, "flush") == 0) {
			fine = trace_writer_flush(writer, &err);
		} else {
			fine = trace_writer_finish(writer, number(), &err);
		}
	}
	if (!fine)
		errx(1, "%s", err.what);
	_exit(0);
}
