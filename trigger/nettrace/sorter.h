// Holds events back until they can be given in time order. Zero is a valid empty value.
//
// Writers emit long runs that are in order, so runs are kept whole and merged through a heap.
#pragma once

#include "trigger/base/bytes.h"
#include "trigger/nettrace/event.h"

struct sorter {
	struct bytes heap;	 // struct sorter_run *, with the earliest event first.
	struct sorter_run *open; // The newest run, while events may join it.
	bool taken;		 // The first run's event has been given, and is still in place.
	uint64_t runs;		 // Ever begun.
	size_t size;		 // Of the memory held.
};

void sorter_release(struct sorter *sorter);

// Copies the event with its payload and activity. False when out of memory.
bool sorter_hold(struct sorter *sorter, const struct trace_event *event);

// The earliest event, unless it is after `until_ns`. Those of one time come in the order they were
// held in. It lasts until the next call. Take until NULL before holding more.
struct trace_event *sorter_take(struct sorter *sorter, uint64_t until_ns);

static inline bool sorter_is_empty(const struct sorter *sorter)
{
	return !sorter->heap.size;
}
