// A k-way merge of the closed chunks of all sources.
//
// A record that is reserved but not committed holds nothing back. It is parked, and written when it
// is ready, at the time that the trace has then reached. That time is still within its writer's
// call, and the writer's later records are in chunks that close after it is ready.
#include "trigger/record/drain_merge.h"
#include "common/cpu_x86_64.h"

enum {
	// For each source. A real one has at most a few for each thread.
	RENEWALS_MAX = 4096, // In one pass.
	PARKED_MAX = 1 << 16
};

static const struct record *run_record(const struct run *run, uint32_t offset)
{
	return (const struct record *)(run->source->chunks + (size_t)run->chunk * CHUNK_SIZE +
				       offset);
}

// The end of the zeroes that start the run, which are records that have no head yet. Their writers
// may be storing them now, so a word is a head only if all before it are zero after it was seen.
// That look at bodies under construction is a race by design.
__attribute__((no_sanitize("thread"))) static uint32_t gap_end(const struct run *run)
{
	const volatile uint64_t *words = (const volatile uint64_t *)run_record(run, 0);
	for (uint32_t end = run->end;;) {
		uint32_t offset = run->offset;
		while (offset < end && !words[offset / sizeof(*words)])
			offset += sizeof(*words);
		order_fence();
		if (offset == end)
			return end;
		end = offset;
	}
}

// Splits off the start of the run for a later pass.
static void run_park(struct merge *merge, struct run *run, uint32_t end)
{
	struct drain_source *source = run->source;
	if (end > run->offset && !source->retiring && source->parked_count < PARKED_MAX &&
	    bytes_reserve(&merge->parked, sizeof(*run))) {
		struct run parked = *run;
		parked.end = end;
		bytes_append(&merge->parked, &parked, sizeof(parked));
		source->parked_count++;
		source->run_counts[run->chunk]++;
	}
	run->offset = end;
}

static inline bool head_fits(const struct run *run, uint64_t head)
{
	size_t size = head & RECORD_SIZE_MAX;
	return size >= sizeof(struct record) && size <= run->end - run->offset;
}

// Moves past what is not committed. A head that makes no sense costs the rest of its run.
static __attribute__((noinline)) void run_skip(struct merge *merge, struct run *run, uint64_t head)
{
	if (!head) {
		run_park(merge, run, gap_end(run));
	} else if (head_fits(run, head)) {
		run_park(merge, run, run->offset + record_span(head & RECORD_SIZE_MAX));
	} else {
		run->offset = run->end;
		trace_writer_dropped(merge->writer, run->source->threads.whole, 1);
		merge->totals.dropped++;
	}
}

// Moves to the next committed record, sets the run's time and returns the head. 0 at the end.
static inline uint64_t run_seek(struct merge *merge, struct run *run)
{
	const struct drain_source *source = run->source;
	while (run->offset < run->end) {
		uint64_t head = atomic_load_explicit(&run_record(run, run->offset)->head,
						     memory_order_acquire);
		if (!(head & RECORD_COMMITTED) || !head_fits(run, head)) {
			run_skip(merge, run, head);
			continue;
		}
		uint64_t time = *(const volatile uint64_t *)&run_record(run, run->offset)->time;
		run->time_ns = source->counts_cycles ? drain_clock_convert(&merge->clock, time)
						     : time - (uint64_t)source->clock_offset_ns;
		if (run->time_ns > merge->clock.ns && (run->overdue || source->retiring))
			run->time_ns = merge->clock.ns;
		return head;
	}
	return 0;
}

// Copies out the activity and the stack that the head announces. False when they do not fit.
static bool extras_take(struct merge *merge, uint64_t head, struct guid activity_out[2],
			struct trace_record *event)
{
	const uint64_t *body = event->payload;
	if (head & RECORD_HAS_ACTIVITY) {
		if (event->payload_size < RECORD_ACTIVITY_SIZE)
			return false;
		event->activity = memcpy(activity_out, body, RECORD_ACTIVITY_SIZE);
		event->payload_size -= RECORD_ACTIVITY_SIZE;
		body += RECORD_ACTIVITY_SIZE / sizeof(*body);
	}
	if (head & RECORD_HAS_STACK) {
		size_t words = event->payload_size / sizeof(*body);
		uint64_t count = words ? *(const volatile uint64_t *)body : 0;
		if (count >= words || count > STACK_DEPTH_MAX)
			return false;
		event->frames = memcpy(merge->copy, body + 1, count * sizeof(*body));
		event->frame_count = (uint32_t)count;
		event->payload_size -= (1 + count) * sizeof(*body);
		body += 1 + count;
	}
	event->payload = body;
	return true;
}

static inline void record_write(struct merge *merge, const struct run *run, uint64_t head)
{
	struct drain_source *source = run->source;
	const uint64_t *body = run_record(run, run->offset)->body;
	uint32_t type = (head >> RECORD_TYPE_SHIFT) & RECORD_TYPE_MAX;
	uint32_t size = (head & RECORD_SIZE_MAX) - sizeof(struct record);
	uint32_t tid = (uint32_t)(head >> TID_SHIFT);
	// Each costs a look in /proc, and a target could claim one in every record.
	if (head & RECORD_NEW_THREAD && merge->renewals++ < RENEWALS_MAX)
		thread_table_renew(&source->threads, tid);
	if (type == RECORD_TYPE_MODULE) {
		address_space_notice(source->space, memcpy(merge->copy, body, size), size,
				     run->time_ns);
		return;
	}
	struct guid activity[2];
	struct trace_record event = {
		.metadata = source_metadata(source, type),
		.thread = thread_table_number(&source->threads, tid, run->time_ns),
		.time_ns = run->time_ns,
		.payload = body, // The writer only copies it.
		.payload_size = size,
	};
	if (!event.metadata || !extras_take(merge, head, activity, &event)) {
		trace_writer_dropped(merge->writer, event.thread, 1);
		merge->totals.dropped++;
		return;
	}
	merge->totals.events++;
	if (trace_writer_event(merge->writer, &event))
		address_space_see(source->space, event.frames, event.frame_count, run->time_ns);
}

static inline bool run_before(const struct run *a, const struct run *b)
{
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns;
	return a->generation != b->generation ? a->generation < b->generation
					      : a->offset < b->offset;
}

// The heap holds each run with the head of its first record, as that was checked.
struct cursor {
	struct run run;
	uint64_t head;
};

static void heap_sink(struct cursor *heap, size_t count, size_t at)
{
	struct cursor sinking = heap[at];
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && run_before(&heap[child + 1].run, &heap[child].run))
			child++;
		if (!run_before(&heap[child].run, &sinking.run))
			break;
		heap[at] = heap[child];
	}
	heap[at] = sinking;
}

// Adds to the heap's array the runs that have something to write.
static void runs_load(struct merge *merge, struct run *runs, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t head = run_seek(merge, &runs[i]);
		if (head)
			BYTES_APPEND(&merge->heap, struct cursor, runs[i], head);
		else
			source_run_done(&runs[i]);
	}
}

static void heap_fill(struct merge *merge)
{
	SCOPED_BYTES struct bytes parked = merge->parked;
	merge->parked = (struct bytes){ 0 };
	FOR_EACH (struct run, run, &parked) {
		run->source->parked_count = 0;
		run->overdue = true;
	}
	merge->heap.size = 0;
	runs_load(merge, BYTES_ITEMS(struct run, &parked), BYTES_COUNT(struct run, &parked));
	runs_load(merge, BYTES_ITEMS(struct run, &merge->waiting),
		  BYTES_COUNT(struct run, &merge->waiting));
	merge->waiting.size = 0;
}

void merge_run(struct merge *merge)
{
	merge->renewals = 0;
	heap_fill(merge);
	struct cursor *heap = BYTES_ITEMS(struct cursor, &merge->heap);
	size_t count = BYTES_COUNT(struct cursor, &merge->heap);
	for (size_t at = count / 2; at--;)
		heap_sink(heap, count, at);

	while (count && heap->run.time_ns <= merge->clock.ns) {
		// Up to the time of the runner-up, the first run needs no look at the heap.
		uint64_t limit_ns = merge->clock.ns + 1;
		for (size_t child = 1; child <= 2 && child < count; child++)
			if (heap[child].run.time_ns < limit_ns)
				limit_ns = heap[child].run.time_ns;
		struct cursor first = *heap;
		do {
			record_write(merge, &first.run, first.head);
			first.run.offset += record_span(first.head & RECORD_SIZE_MAX);
			first.head = run_seek(merge, &first.run);
		} while (first.head && first.run.time_ns < limit_ns);
		if (!first.head)
			source_run_done(&first.run);
		*heap = first.head ? first : heap[--count];
		heap_sink(heap, count, 0);
	}
	for (size_t i = 0; i < count; i++) {
		heap[i].run.overdue = true;
		bytes_append(&merge->waiting, &heap[i].run, sizeof(struct run));
	}
}

void merge_release(struct merge *merge)
{
	bytes_release(&merge->waiting);
	bytes_release(&merge->parked);
	bytes_release(&merge->heap);
}
