// Writes Nettrace 4, the block format that the .NET runtime writes and every .NET tool reads.
//
// The first failure sticks: later calls do nothing, and the closing call reports it.
#pragma once

#include "trigger/base/sink.h"
#include "trigger/nettrace/event.h"

struct writer4;

struct writer4_event {
	uint32_t kind; // As writer4_kind numbered it.
	uint64_t tid, time_ns;
	const void *payload;
	uint32_t payload_size, frame_count;
	const uint64_t *frames;
	const struct guid *activity; // NULL, or two.
};

// Starts a trace that has the clock and the facts of `info`. NULL when out of memory.
struct writer4 *writer4_create(struct sink sink, const struct trace_info *info);

// Writes blocks that go between those of another writer's trace, and leave its metadata ids and its
// alignment as they are. Events must have no stacks, and a tid that it does not use. Each run of
// them comes between writer4_insert_at and writer4_finish. NULL when out of memory.
struct writer4 *writer4_create_insert(struct sink sink);

struct writer4_place {
	uint64_t offset; // In the other writer's own bytes.
	uint64_t ticks;	 // The latest time before it, which the inserted events get.
	bool first;	 // Right after the header.
};

void writer4_insert_at(struct writer4 *writer, struct writer4_place place);

void writer4_destroy(struct writer4 *writer);

static inline void writer4_release(struct writer4 **writer)
{
	writer4_destroy(*writer);
}
#define SCOPED_WRITER4 __attribute__((cleanup(writer4_release)))

// Describes a kind of event, whose `row` and `index` are not looked at. Its payloads must be
// as downgrade_payload gives them.
uint32_t writer4_kind(struct writer4 *writer, const struct trace_metadata *metadata);

// Events come in time order.
void writer4_event(struct writer4 *writer, const struct writer4_event *event);

// Leaves a gap of `count` in the thread's sequence numbers.
void writer4_dropped(struct writer4 *writer, uint64_t tid, uint64_t count);

// Writes what is left and, unless it is an insert, the end mark.
bool writer4_finish(struct writer4 *writer, struct profattach_error *err);
