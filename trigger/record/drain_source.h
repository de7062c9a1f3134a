// The trigger's side of one process's buffers. The process can change any shared byte at any time,
// so each is read once and then checked.
#pragma once

#include "trigger/record/drain.h"
#include "trigger/record/drain_memory.h"
#include "trigger/record/drain_threads.h"

struct drain_source {
	struct drain_source *next;
	struct shared_memory memory;
	struct buffers_geometry geometry;
	struct buffers_header *header;
	uint8_t *catalog, *chunks;
	uint32_t ready_count; // The chunks that are allocated, and that writers have been given.

	struct thread_table threads;
	struct address_space *space;
	struct bytes types; // The writer's uint32_t number for each record type, or 0.
	size_t catalog_read;
	uint16_t *run_counts; // For each chunk, the runs that are still in it.
	uint32_t parked_count;

	bool counts_cycles, retiring;
	int64_t clock_offset_ns;
	uint64_t hinted_ns;
};

// Some of the records of a closed chunk, in order of time.
struct run {
	uint64_t time_ns;    // Of the first.
	uint64_t generation; // Of the chunk: it orders equal times.
	struct drain_source *source;
	uint32_t chunk, offset, end;
	bool overdue; // It is from an earlier pass, so nothing in it is later than this one.
};

struct drain_source *source_create(struct trace_writer *writer, struct symbolizer *symbolizer,
				   const struct process *process, size_t size, size_t allocated,
				   uint64_t time_ns, struct profattach_error *err);
void source_destroy(struct drain_source *source, uint64_t time_ns);

// Gives the writers more chunks, if the size leaves room for any.
void source_grow(struct drain_source *source);

// Closes each chunk that writers have opened, and appends a struct run for it. Returns how many.
uint32_t source_collect(struct drain_source *source, struct bytes *runs);

// Counts off a run that is done with. The last one of a chunk gives the chunk back to the writers.
void source_run_done(const struct run *run);

// Leaves gaps in the trace for the events that writers have dropped, and returns their number.
uint64_t source_take_drops(struct drain_source *source);

// Lists the process's threads for an agent that has asked, a few times a second.
void source_give_hints(struct drain_source *source, uint64_t now_ns);

static inline uint32_t source_metadata(const struct drain_source *source, uint32_t type)
{
	return type < BYTES_COUNT(uint32_t, &source->types)
		       ? BYTES_ITEMS(uint32_t, &source->types)[type]
		       : 0;
}
