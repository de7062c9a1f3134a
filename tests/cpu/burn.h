// Uses a known amount of CPU time in user mode.
#pragma once

#include "common/clock.h"

// Reading the thread's clock lets the scheduler switch between two ticks, so it is done rarely.
static inline __attribute__((always_inline)) void burn_ms(uint64_t ms)
{
	uint64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + ms * NS_PER_MS;
	for (uint64_t now_ns; (now_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID)) < end_ns;)
		for (volatile uint64_t left = (end_ns - now_ns) / 8 + 1000; left; left--)
			;
}
