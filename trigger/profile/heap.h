// Follows blocks from allocation to free, for the live bytes now, at the peak and over time.
#pragma once

#include "trigger/profile/array.h"
#include "trigger/profile/profile.h"

// One owner's part of the heap. Owners are numbered by the caller.
struct heap_share {
	uint64_t live;
	uint64_t at_peak; // Holds while `peak` is the heap's; otherwise `live` was so at the peak.
	uint64_t peak;
	double allocations;
};

// Zero is a valid empty value.
struct heap {
	struct heap_block *blocks; // Open addressing.
	size_t mask, block_count;
	struct bytes shares;
	uint64_t live, most_live;
	uint64_t peak; // How often `most_live` has risen.
	uint64_t points[PROFILE_HEAP_POINTS_MAX];
	size_t point_count;
	unsigned point_shift; // A point covers 2 to this power of nanoseconds.
};

void heap_release(struct heap *heap);

// The block stands for `weight` bytes. False when out of memory.
bool heap_allocate(struct heap *heap, uint32_t pid, uint64_t address, uint64_t size,
		   uint64_t weight, uint32_t owner, uint64_t time_ns);

// An unknown address is ignored.
void heap_free(struct heap *heap, uint32_t pid, uint64_t address, uint64_t time_ns);

// Starts the allocation counts and the peak again.
void heap_reset(struct heap *heap);

// Sets the allocation count, and the bytes live now and at the peak.
void heap_measure(const struct heap *heap, uint32_t owner, uint64_t values[MEASURE_COUNT]);

// Appends a struct profile_heap_point for each stretch of the range.
void heap_chart(struct heap *heap, uint64_t from_ns, uint64_t to_ns, struct bytes *points);
