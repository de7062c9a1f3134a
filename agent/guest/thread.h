// Threads of the agent's own, which the program's life does not depend on.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum agent_thread {
	THREAD_LISTENER,
	THREAD_HOST,
	THREAD_COUNT
};

// Starts it with all signals blocked. Returns 0 or an errno value.
int thread_start(enum agent_thread thread, void (*run)(void));

// True once the kernel has let go of the thread, or if it never started.
bool thread_await_end(enum agent_thread thread, uint64_t deadline_ns);

// Waits until they have begun to run. Before that, glibc in a child of a raw clone would wait for
// them for ever when it changes its user.
void thread_await_starts(void);

// Whether the program has no thread but the caller.
bool thread_is_only_own(void);

bool thread_is_current(enum agent_thread thread);
bool thread_is_ours(pid_t tid);

// The CPU time of all our threads, past and present.
uint64_t thread_own_cpu_ns(void);

void thread_forget_all(void);

// The kernel's id for a CPU clock of a thread of this process; tid 0 is the caller.
enum cpu_clock {
	CPU_CLOCK_TICKED,
	CPU_CLOCK_TICKED_USER,
	CPU_CLOCK_EXACT
};

static inline clockid_t thread_clock(pid_t tid, enum cpu_clock kind)
{
	enum {
		PER_THREAD = 4,
		ID_SHIFT = 3
	};
	return (clockid_t)(~(unsigned)tid << ID_SHIFT | PER_THREAD | kind);
}
