// What the buffers need of an x86-64 processor: its time-stamp counter and its ordering rules.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/prctl.h>

// What the kernel calls the counter when it trusts it to agree between processors.
#define CYCLES_CLOCKSOURCE "tsc"

// The processor may take the reading a few instructions early or late.
static inline uint64_t cycles_read(void)
{
	return __builtin_ia32_rdtsc();
}

// Keeps readings on their own side of this point.
static inline void cycles_fence(void)
{
	__builtin_ia32_lfence();
}

// True when the calling thread has asked for a reading to fault.
static inline bool cycles_forbidden(void)
{
	int mode = PR_TSC_ENABLE;
	(void)prctl(PR_GET_TSC, &mode);
	return mode != PR_TSC_ENABLE;
}

// Keeps stores in order across this point, and loads likewise. The hardware does so anyway.
static inline void order_fence(void)
{
	__asm__ volatile("" ::: "memory");
}

// The compiler's own prefetch asks only for a shared copy. This never faults.
static inline void prefetch_for_writing(const void *address)
{
	__asm__("prefetchw (%0)" : : "r"(address));
}
