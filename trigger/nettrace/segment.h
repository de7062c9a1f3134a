// A run of events copied out of a reader, with their threads and stacks. Zero is a valid empty
// value.
#pragma once

#include "trigger/base/intern.h"
#include "trigger/nettrace/event.h"

struct segment {
	struct bytes events; // Each a struct kept_event, its activity if any, and its payload.
	struct intern threads, stacks;
	uint64_t last_ns;
};

struct kept_event {
	uint64_t time_ns;
	// NULL for dropped events, and then the payload is their number as a uint64_t.
	const struct trace_metadata *metadata;
	uint32_t thread,
		stack; // Their numbers in the segment; the stack's is INTERN_NONE if absent.
	uint32_t payload_size;
	bool has_activity;
	bool lasting; // Wanted whatever its age.
};

struct kept_thread {
	uint32_t pid, tid;
	char name[];
};

void segment_release(struct segment *segment);
size_t segment_memory(const struct segment *segment);

// `stack` is a number in segment->stacks, and stands for the event's own. False when out of memory.
bool segment_add(struct segment *segment, const struct trace_event *event, uint32_t stack,
		 bool lasting);

// Adds another segment's event, without its stack. False when out of memory.
bool segment_copy(struct segment *to, const struct segment *from, const struct kept_event *event);

// The first for NULL, and NULL after the last.
const struct kept_event *segment_next(const struct segment *segment,
				      const struct kept_event *event);

static inline const struct kept_thread *segment_thread(const struct segment *segment,
						       uint32_t number)
{
	return intern_key(&segment->threads, number, NULL);
}

static inline const struct guid *kept_activity(const struct kept_event *event)
{
	return event->has_activity ? (const struct guid *)(event + 1) : NULL;
}

static inline const uint8_t *kept_payload(const struct kept_event *event)
{
	return (const uint8_t *)(event + 1) + (event->has_activity ? 2 * sizeof(struct guid) : 0);
}
