// Prints a trace as JSON lines, to compare our reader with others: each event, then the totals.
//
//   nettrace_dump FILE
//   nettrace_dump FILE --totals     decodes every field, but prints only the last line
//   nettrace_dump FILE --cuts       the totals of its first byte, its first two, and so on
#include "tests/support/trace_file.h"
#include "trigger/base/json.h"
#include "trigger/nettrace/payload.h"
#include "trigger/nettrace/reader.h"

#include <fcntl.h>
#include <inttypes.h>

static void print_text(const void *text, size_t size)
{
	SCOPED_BYTES struct bytes valid = { 0 };
	text_append_valid(&valid, text, size);
	SCOPED_JSON json_object *string =
		json_object_new_string_len(size ? (const char *)valid.data : "", (int)valid.size);
	fputs(json_object_to_json_string(string), stdout);
}

static void print_member(const char *key, const char *text)
{
	printf(",\"%s\":", key);
	print_text(text, strlen(text));
}

static void print_value(void *context, const struct payload_value *value)
{
	bool *first = context;
	bool ends = value->kind == PAYLOAD_OBJECT_END || value->kind == PAYLOAD_ARRAY_END;
	if (!*first && !ends)
		putchar(',');
	*first = value->kind == PAYLOAD_OBJECT || value->kind == PAYLOAD_ARRAY;
	if (value->name) {
		print_text(value->name, strlen(value->name));
		putchar(':');
	}
	if (value->kind == PAYLOAD_BOOL)
		fputs(value->unsigned_value ? "true" : "false", stdout);
	else if (value->kind == PAYLOAD_SIGNED)
		printf("%" PRId64, value->signed_value);
	else if (value->kind == PAYLOAD_UNSIGNED)
		printf("%" PRIu64, value->unsigned_value);
	else if (value->kind == PAYLOAD_FLOAT || value->kind == PAYLOAD_DOUBLE)
		printf("%.17g", value->real);
	else if (value->kind == PAYLOAD_TEXT)
		print_text(value->text.data, value->text.size);
	else
		putchar("{}[]"[value->kind - PAYLOAD_OBJECT]);
}

static bool print_event(void *scratch, const struct trace_event *event,
			struct profattach_error *err)
{
	(void)err;
	const struct trace_metadata *kind = event->metadata;
	printf("{\"id\":%u,\"version\":%u,\"pid\":%u,\"tid\":%" PRIu64 ",\"time_ns\":%" PRIu64
	       ",\"size\":%u",
	       kind->id, kind->options.version, event->thread->pid, event->thread->tid,
	       event->time_ns, event->payload_size);
	print_member("provider", kind->provider);
	print_member("event", kind->name);
	print_member("thread", event->thread->name);
	for (int i = 0; event->activity && i < 2; i++) {
		char text[GUID_TEXT_SIZE];
		guid_format(&event->activity[i], text);
		if (!guid_is_zero(&event->activity[i]))
			print_member(i ? "related_activity" : "activity", text);
	}
	fputs(",\"addresses\":[", stdout);
	for (uint32_t i = 0; event->stack && i < event->stack->frame_count; i++)
		printf("%s%" PRIu64, i ? "," : "", event->stack->frames[i]);
	fputs("],\"fields\":{", stdout);
	bool first = true, decoded = payload_visit(event, print_value, &first, scratch);
	printf("},\"decoded\":%s}\n", decoded ? "true" : "false");
	return true;
}

static void ignore_value(void *context, const struct payload_value *value)
{
	(void)context, (void)value;
}

static bool decode_event(void *scratch, const struct trace_event *event,
			 struct profattach_error *err)
{
	(void)err;
	payload_visit(event, ignore_value, NULL, scratch);
	return true;
}

static void print_totals(const struct trace_info *info)
{
	printf("{\"events\":%" PRIu64 ",\"lost\":%" PRIu64 ",\"complete\":%s,\"format\":%u,"
	       "\"start_ns\":%" PRIu64 ",\"end_ns\":%" PRIu64 ",\"start_utc_ns\":%" PRId64 "}\n",
	       info->events, info->dropped, info->complete ? "true" : "false", info->format,
	       info->start_ns, info->end_ns, info->start_utc_ns);
}

static bool print_cuts(const char *path, struct profattach_error *err)
{
	SCOPED_BYTES struct bytes trace = { 0 };
	if (!bytes_append_file(&trace, AT_FDCWD, path, UINT16_MAX))
		return fail_system(err, "read the trace");
	for (size_t size = 1; size <= trace.size; size++) {
		SCOPED_TRACE_READER struct trace_reader *reader =
			trace_reader_create(path, (struct trace_consumer){ 0 });
		if (!trace_reader_feed(reader, trace.data, size, err) ||
		    !trace_reader_finish(reader, err))
			return false;
		print_totals(trace_reader_info(reader));
	}
	return true;
}

static bool print_trace(const char *path, bool with_events, struct profattach_error *err)
{
	SCOPED_BYTES struct bytes scratch = { 0 };
	struct trace_consumer consumer = { .event = with_events ? print_event : decode_event,
					   .context = &scratch };
	SCOPED_TRACE_READER struct trace_reader *reader = trace_reader_create(path, consumer);
	if (!trace_file_read(reader, path, err))
		return false;
	print_totals(trace_reader_info(reader));
	return true;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return PROFATTACH_BAD_ARGUMENT;
	struct profattach_error err;
	if (argc > 2 && strcmp(argv[2], "--cuts") == 0 ? print_cuts(argv[1], &err)
						       : print_trace(argv[1], argc == 2, &err))
		return 0;
	fprintf(stderr, "%s\n%s\n", err.what, err.remedy);
	return (int)err.cause;
}
