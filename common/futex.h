// Waiting on a 32-bit word, within a process or across a shared mapping.
#pragma once

#include "common/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FUTEX_FOREVER UINT64_MAX

// Returns when woken, when *word is not `expected`, at the monotonic deadline, or for no reason.
static inline void futex_wait(const atomic_uint *word, unsigned expected, uint64_t deadline_ns)
{
	struct timespec deadline = clock_timespec(deadline_ns);
	(void)syscall(SYS_futex, word, FUTEX_WAIT_BITSET, expected,
		      deadline_ns == FUTEX_FOREVER ? NULL : &deadline, NULL,
		      FUTEX_BITSET_MATCH_ANY);
}

static inline void futex_wake(atomic_uint *word)
{
	(void)syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
