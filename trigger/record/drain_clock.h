// Turns the times in records into the trigger's CLOCK_MONOTONIC.
#pragma once

#include "trigger/process/process.h"

#include <stdint.h>

// The cycle counter and the clock, read together at the start of each pass. A pass takes the
// records between the last two anchors, so their times are interpolated, never guessed.
struct drain_clock {
	bool has_cycles;
	uint64_t cycles, ns;
	uint64_t ns_per_cycle; // Times 2^32.
};

void drain_clock_start(struct drain_clock *clock);
void drain_clock_anchor(struct drain_clock *clock);

// Counts after the anchor give a time after it, and no more than that is promised of them.
static inline uint64_t drain_clock_convert(const struct drain_clock *clock, uint64_t cycles)
{
	if (cycles > clock->cycles)
		return clock->ns + 1;
	unsigned __int128 ago_ns =
		(unsigned __int128)(clock->cycles - cycles) * clock->ns_per_cycle >> 32;
	return ago_ns < clock->ns ? clock->ns - (uint64_t)ago_ns : 0;
}

// How far the process's CLOCK_MONOTONIC is ahead of ours, as it is in another time namespace.
int64_t drain_clock_offset_ns(const struct process *process);
