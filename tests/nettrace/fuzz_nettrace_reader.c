// Any bytes as a trace of any version: read whole and in two slices, decoded, and put through a
// window, whose output must always read back.
#include "trigger/nettrace/payload.h"
#include "trigger/nettrace/reader.h"
#include "trigger/nettrace/window.h"

struct check {
	struct bytes scratch;
	uint64_t time_ns, sum;
};

static void touch(void *context, const struct payload_value *value)
{
	struct check *check = context;
	for (size_t i = 0; value->kind == PAYLOAD_TEXT && i < value->text.size; i++)
		check->sum += value->text.data[i];
}

static bool check_event(void *context, const struct trace_event *event,
			struct profattach_error *err)
{
	(void)err;
	struct check *check = context;
	if (event->time_ns < check->time_ns)
		abort();
	check->time_ns = event->time_ns;
	check->sum += strlen(event->thread->name) + strlen(event->metadata->name);
	check->sum += event->stack ? event->stack->frames[event->stack->frame_count - 1] : 0;
	check->sum += event->activity && guid_is_zero(&event->activity[1]);
	payload_visit(event, touch, check, &check->scratch);
	return true;
}

static uint64_t read_split(const uint8_t *data, size_t size, size_t split)
{
	struct check check = { 0 };
	struct profattach_error err;
	SCOPED_TRACE_READER struct trace_reader *reader = trace_reader_create(
		"input", (struct trace_consumer){ .event = check_event, .context = &check });
	bool read = trace_reader_feed(reader, data, split, &err) &&
		    trace_reader_feed(reader, data + split, size - split, &err) &&
		    trace_reader_finish(reader, &err);
	bytes_release(&check.scratch);
	return read + check.sum + check.time_ns + trace_reader_info(reader)->events;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (read_split(data, size, 0) !=
	    read_split(data, size, size ? data[size - 1] * 37 % size : 0))
		abort();
	struct profattach_error err;
	struct trace_window *window = trace_window_create(1 << 20, 4 << 10);
	struct sink in = trace_window_sink(window);
	SCOPED_TRACE_READER struct trace_reader *reader =
		trace_reader_create("window", (struct trace_consumer){ 0 });
	if (in.write(in.context, data, size, &err) && trace_window_finish(window, &err) &&
	    !(trace_window_write(window, trace_reader_sink(reader), NULL, &err) &&
	      trace_reader_info(reader)->complete))
		abort();
	trace_window_destroy(window);
	return 0;
}
