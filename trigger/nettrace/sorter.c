// A binary heap of runs of copied events.
#include "trigger/nettrace/sorter.h"

enum {
	RUN_SIZE_MAX = 60 << 10, // A run's memory is freed only when all of it has been taken.
	ACTIVITY_SIZE = 2 * sizeof(struct guid),
	RUN_OVERHEAD = 96,
};

struct sorter_run {
	uint64_t next_ns, last_ns, number;
	size_t next;
	struct bytes events; // Each a struct trace_event, its activity if any, and its payload.
};

static size_t held_size(const struct trace_event *event)
{
	size_t size = sizeof(*event) + (event->activity ? ACTIVITY_SIZE : 0) + event->payload_size;
	return (size + _Alignof(struct trace_event) - 1) & -_Alignof(struct trace_event);
}

static bool precedes(const struct sorter_run *a, const struct sorter_run *b)
{
	return a->next_ns != b->next_ns ? a->next_ns < b->next_ns : a->number < b->number;
}

static void run_destroy(struct sorter *sorter, struct sorter_run *run)
{
	if (sorter->open == run)
		sorter->open = NULL;
	sorter->size -= run->events.capacity + RUN_OVERHEAD;
	bytes_release(&run->events);
	free(run);
}

void sorter_release(struct sorter *sorter)
{
	FOR_EACH (struct sorter_run *, run, &sorter->heap) {
		bytes_release(&(*run)->events);
		free(*run);
	}
	bytes_release(&sorter->heap);
	*sorter = (struct sorter){ 0 };
}

static struct sorter_run *run_begin(struct sorter *sorter, uint64_t time_ns)
{
	struct sorter_run *run = calloc(1, sizeof(*run));
	if (!run || !bytes_extend(&sorter->heap, sizeof(run))) {
		free(run);
		return NULL;
	}
	run->next_ns = time_ns;
	run->number = sorter->runs++;
	sorter->size += RUN_OVERHEAD;
	struct sorter_run **heap = BYTES_ITEMS(struct sorter_run *, &sorter->heap);
	size_t at = BYTES_COUNT(struct sorter_run *, &sorter->heap) - 1;
	for (; at && precedes(run, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	return heap[at] = run;
}

bool sorter_hold(struct sorter *sorter, const struct trace_event *event)
{
	struct sorter_run *run = sorter->open;
	if (!run || event->time_ns < run->last_ns || run->events.size >= RUN_SIZE_MAX)
		run = sorter->open = run_begin(sorter, event->time_ns);
	if (!run)
		return false;
	size_t capacity_before = run->events.capacity;
	uint8_t *at = bytes_reserve(&run->events, held_size(event));
	if (!at)
		return false;
	sorter->size += run->events.capacity - capacity_before;
	run->events.size += held_size(event);
	run->last_ns = event->time_ns;
	at = mempcpy(at, event, sizeof(*event));
	if (event->activity)
		at = mempcpy(at, event->activity, ACTIVITY_SIZE);
	memcpy(at, event->payload, event->payload_size);
	return true;
}

static struct trace_event *run_event(const struct sorter_run *run)
{
	return (struct trace_event *)(void *)(run->events.data + run->next);
}

// Moves the first run past its event, and down to its new place.
static void advance(struct sorter *sorter)
{
	struct sorter_run **heap = BYTES_ITEMS(struct sorter_run *, &sorter->heap), *run = heap[0];
	size_t count = BYTES_COUNT(struct sorter_run *, &sorter->heap), at = 0;
	run->next += held_size(run_event(run));
	if (run->next < run->events.size) {
		run->next_ns = run_event(run)->time_ns;
	} else {
		run_destroy(sorter, run);
		sorter->heap.size -= sizeof(run);
		if (!--count)
			return;
		run = heap[count];
	}
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && precedes(heap[child + 1], heap[child]);
		if (!precedes(heap[child], run))
			break;
		heap[at] = heap[child];
	}
	heap[at] = run;
}

struct trace_event *sorter_take(struct sorter *sorter, uint64_t until_ns)
{
	if (sorter->taken)
		advance(sorter);
	struct sorter_run **first = BYTES_ITEMS(struct sorter_run *, &sorter->heap);
	sorter->taken = !sorter_is_empty(sorter) && (*first)->next_ns <= until_ns;
	if (!sorter->taken)
		return NULL;
	struct trace_event *event = run_event(*first);
	event->payload = (const uint8_t *)(event + 1);
	if (event->activity) {
		event->activity = (const struct guid *)(event + 1);
		event->payload += ACTIVITY_SIZE;
	}
	return event;
}
