// Reads a stream into a queue of segments, retires the oldest, and writes the rest out on request.
#include "trigger/nettrace/window.h"

#include "trigger/nettrace/lasting.h"
#include "trigger/nettrace/reader.h"
#include "trigger/nettrace/schema.h"
#include "trigger/nettrace/writer.h"

enum {
	SEGMENTS_IN_LIMIT = 32,
	SEGMENT_SIZE_MAX = 2 << 20,
	FIRST_PRUNE_SIZE = 64 << 10,
};

enum verdict {
	VERDICT_NONE,
	VERDICT_PASSING,
	VERDICT_LASTING,
	VERDICT_STOP, // Lasting too.
};

struct trace_window {
	struct trace_reader *reader;
	uint64_t span_ns, now_ns;
	uint64_t stopped_ns; // A .NET rundown can take seconds, which are no part of the stretch.
	uint64_t lost_before_ns; // Older events may have been retired for want of memory.
	size_t memory_limit, segment_limit, prune_size;
	struct bytes segments; // struct segment, oldest first; the last is open.
	uint64_t segments_made;
	struct segment lasting; // From the segments that were retired.
	struct bytes verdicts;	// uint8_t enum verdict, by metadata index.
};

static uint64_t end_ns(const struct trace_window *window)
{
	if (window->stopped_ns)
		return window->stopped_ns;
	uint64_t read_ns = trace_reader_info(window->reader)->end_ns;
	return read_ns > window->now_ns ? read_ns : window->now_ns;
}

static uint64_t start_ns(const struct trace_window *window)
{
	uint64_t start = trace_reader_info(window->reader)->start_ns, end = end_ns(window);
	if (end > start && end - start > window->span_ns)
		start = end - window->span_ns;
	if (window->lost_before_ns > start)
		start = window->lost_before_ns;
	return start < end ? start : end;
}

static size_t memory_used(const struct trace_window *window)
{
	size_t size = segment_memory(&window->lasting);
	FOR_EACH (struct segment, segment, &window->segments)
		size += segment_memory(segment);
	return size;
}

static bool retire_oldest(struct trace_window *window)
{
	struct segment *oldest = BYTES_ITEMS(struct segment, &window->segments);
	for (const struct kept_event *event = NULL; (event = segment_next(oldest, event));)
		if (event->lasting && !segment_copy(&window->lasting, oldest, event))
			return false;
	if (oldest->last_ns >= window->lost_before_ns)
		window->lost_before_ns = oldest->last_ns + 1;
	segment_release(oldest);
	window->segments.size -= sizeof(*oldest);
	memmove(oldest, oldest + 1, window->segments.size);

	size_t size = segment_memory(&window->lasting), share = window->memory_limit / 4;
	if (size < window->prune_size)
		return true;
	struct segment kept = { 0 };
	bool pruned = lasting_copy(&window->lasting, &window->segments, size < share, share, &kept);
	segment_release(&window->lasting);
	window->lasting = kept;
	size = segment_memory(&kept);
	window->prune_size = size + size / 2 + FIRST_PRUNE_SIZE;
	return pruned;
}

// NULL when out of memory.
static struct segment *open_segment(struct trace_window *window)
{
	struct bytes *segments = &window->segments;
	size_t count = BYTES_COUNT(struct segment, segments);
	if (count && segment_memory(&BYTES_ITEMS(struct segment, segments)[count - 1]) <
			     window->segment_limit)
		return &BYTES_ITEMS(struct segment, segments)[count - 1];
	while (segments->size &&
	       (BYTES_ITEMS(struct segment, segments)->last_ns < start_ns(window) ||
		memory_used(window) + window->segment_limit > window->memory_limit))
		if (!retire_oldest(window))
			return NULL;
	window->segments_made++;
	return bytes_extend(segments, sizeof(struct segment));
}

static bool take_event(void *context, const struct trace_event *event, struct profattach_error *err)
{
	struct trace_window *window = context;
	struct segment *segment = open_segment(window);
	struct bytes *verdicts = &window->verdicts;
	uint32_t index = event->metadata->index;
	if (!segment ||
	    (index >= verdicts->size && !bytes_extend(verdicts, index + 1 - verdicts->size)))
		return fail_memory(err);
	uint8_t *verdict = &verdicts->data[index];
	if (*verdict == VERDICT_NONE)
		*verdict = lasting_is_stop(event->metadata) ? VERDICT_STOP
			   : lasting_kind(event->metadata)  ? VERDICT_LASTING
							    : VERDICT_PASSING;
	if (*verdict == VERDICT_STOP || (*verdict == VERDICT_PASSING && window->stopped_ns))
		window->stopped_ns = event->time_ns;

	struct trace_stack *stack = event->stack;
	if (stack && stack->note[0] != window->segments_made) {
		stack->note[0] = window->segments_made;
		stack->note[1] = intern_add(&segment->stacks, stack->frames,
					    stack->frame_count * sizeof(*stack->frames));
		if (stack->note[1] == INTERN_NONE)
			return fail_memory(err);
	}
	return segment_add(segment, event, stack ? (uint32_t)stack->note[1] : INTERN_NONE,
			   *verdict != VERDICT_PASSING) ||
	       fail_memory(err);
}

static bool take_dropped(void *window, const struct trace_thread *thread, uint64_t count,
			 uint64_t time_ns, struct profattach_error *err)
{
	struct segment *segment = open_segment(window);
	struct trace_event gap = { NULL, thread, time_ns, (const uint8_t *)&count, sizeof(count) };
	return (segment && segment_add(segment, &gap, INTERN_NONE, false)) || fail_memory(err);
}

struct trace_window *trace_window_create(uint64_t span_ns, size_t memory_limit)
{
	struct trace_window *window = malloc(sizeof(*window));
	if (!window)
		return NULL;
	size_t share = memory_limit / SEGMENTS_IN_LIMIT;
	struct trace_consumer consumer = { .event = take_event,
					   .dropped = take_dropped,
					   .context = window,
					   .keeps_no_threads = true };
	*window = (struct trace_window){
		.reader = trace_reader_create("the recording", consumer),
		.span_ns = span_ns,
		.memory_limit = memory_limit,
		.segment_limit = share < SEGMENT_SIZE_MAX ? share : SEGMENT_SIZE_MAX,
		.prune_size = FIRST_PRUNE_SIZE,
	};
	if (window->reader)
		return window;
	free(window);
	return NULL;
}

void trace_window_destroy(struct trace_window *window)
{
	if (!window)
		return;
	FOR_EACH (struct segment, segment, &window->segments)
		segment_release(segment);
	segment_release(&window->lasting);
	bytes_release(&window->segments);
	bytes_release(&window->verdicts);
	trace_reader_destroy(window->reader);
	free(window);
}

struct sink trace_window_sink(struct trace_window *window)
{
	return trace_reader_sink(window->reader);
}

bool trace_window_finish(struct trace_window *window, struct profattach_error *err)
{
	return trace_reader_finish(window->reader, err);
}

void trace_window_advance(struct trace_window *window, uint64_t now_ns)
{
	window->now_ns = now_ns;
}

struct copier {
	struct trace_writer *writer;
	uint64_t start_ns, end_ns;
	uint32_t *kinds; // The writer's number for each metadata index, or 0 before its first use.
};

static uint32_t kind_number(struct copier *copier, const struct trace_metadata *metadata)
{
	uint32_t *number = &copier->kinds[metadata->index];
	if (!*number)
		*number = trace_writer_metadata(copier->writer, metadata->row, metadata->row_size);
	if (!*number) {
		// The writer takes no row with foreign parts.
		uint8_t row[METADATA_ROW_MAX];
		size_t size = schema_rebuild(metadata, &metadata->options, row);
		*number = trace_writer_metadata(copier->writer, row, size);
	}
	return *number;
}

static void copy_event(struct copier *copier, const struct segment *segment,
		       const struct kept_event *event, uint32_t thread)
{
	if (!event->metadata) {
		uint64_t count;
		memcpy(&count, kept_payload(event), sizeof(count));
		trace_writer_dropped(copier->writer, thread, count);
		return;
	}
	struct trace_record record = { kind_number(copier, event->metadata),
				       thread,
				       event->time_ns < copier->end_ns ? event->time_ns
								       : copier->end_ns,
				       kept_payload(event),
				       event->payload_size,
				       .activity = kept_activity(event) };
	if (event->stack != INTERN_NONE && event->time_ns >= copier->start_ns) {
		size_t size;
		record.frames = intern_key(&segment->stacks, event->stack, &size);
		record.frame_count = (uint32_t)(size / sizeof(*record.frames));
	}
	trace_writer_event(copier->writer, &record);
	if (event->lasting && lasting_is_mapping(event->metadata))
		trace_writer_forget_stacks(copier->writer);
}

static bool copy_segment(struct copier *copier, const struct segment *segment)
{
	SCOPED_FREE uint32_t *threads = calloc(segment->threads.count + 1, sizeof(*threads));
	if (!threads)
		return false;
	for (const struct kept_event *event = NULL; (event = segment_next(segment, event));) {
		if (event->time_ns < copier->start_ns && !event->lasting)
			continue;
		uint32_t *number = &threads[event->thread];
		if (!*number) {
			const struct kept_thread *thread = segment_thread(segment, event->thread);
			*number = trace_writer_thread(copier->writer, thread->pid, thread->tid,
						      thread->name);
		}
		copy_event(copier, segment, event, *number);
	}
	for (uint32_t i = 0; i < segment->threads.count; i++)
		trace_writer_thread_end(copier->writer, threads[i]);
	return true;
}

bool trace_window_write(struct trace_window *window, struct sink sink, uint64_t *kept_ns_out,
			struct profattach_error *err)
{
	struct trace_info info = *trace_reader_info(window->reader);
	if (!info.format)
		return fail(err, PROFATTACH_FAILED, 0, "try again in a moment",
			    "nothing has been recorded yet");
	uint64_t start = start_ns(window), end = end_ns(window);
	info.start_utc_ns = (int64_t)((uint64_t)info.start_utc_ns + start - info.start_ns);
	info.start_ns = start;

	SCOPED_FREE uint32_t *kinds = calloc(window->verdicts.size + 1, sizeof(*kinds));
	struct copier copier = { trace_writer_create_for(sink, &info), start, end, kinds };
	SCOPED(segment_release) struct segment names = { 0 };
	bool copied = kinds && copier.writer &&
		      lasting_copy(&window->lasting, &window->segments, false, SIZE_MAX, &names) &&
		      copy_segment(&copier, &names);
	FOR_EACH (struct segment, segment, &window->segments)
		copied = copied && copy_segment(&copier, segment);
	bool written = copied ? trace_writer_finish(copier.writer, end, err) : fail_memory(err);
	trace_writer_destroy(copier.writer);
	if (written && kept_ns_out)
		*kept_ns_out = end - start;
	return written;
}
