// Merges runs of records by time and hands them to the writer.
#pragma once

#include "trigger/record/drain_clock.h"
#include "trigger/record/drain_source.h"

struct merge {
	struct trace_writer *writer;
	struct drain_clock clock; // Its anchor is the watermark: a pass takes nothing later.
	struct drain_totals totals;
	struct bytes waiting; // The struct run that the next merge starts from.
	struct bytes parked;  // Each a struct run that starts with a record that is not committed.
	struct bytes heap;
	size_t renewals; // Thread ids that this pass has taken for reused.
	uint64_t copy[CHUNK_SIZE /
		      sizeof(uint64_t)]; // A stack or notice, out of the target's reach.
};

// Writes every committed record up to the watermark. Of a retiring source it writes them all, and
// keeps no run.
void merge_run(struct merge *merge);

void merge_release(struct merge *merge);
