// What the sampler shares with its signal handlers. None of it is ever unmapped, so a signal that
// comes late finds a stale serial number and does nothing.
#pragma once

#include "agent/sampling/sampler.h"
#include "agent/sampling/threads.h"
#include "common/stack.h"

#include <signal.h>
#include <stdatomic.h>

enum {
	SAMPLERS_MAX = 4,
	STACK_BUFFERS = 512
};

// glibc keeps this signal for itself, to change the user of every thread. So no program can
// handle it, block it or wait for it through glibc, and the kernel discards a timer's pending
// signals at exec.
enum {
	TIMER_SIGNAL = __SIGRTMIN + 1
};

// For rates above the tick. One of these can outlive an exec, so it has to be ignored by default.
enum {
	FAST_SIGNAL = SIGURG
};

// One sampler's clocks on one thread.
struct watch {
	atomic_uint serial; // 0 while free. Stored last, with release.
	pid_t tid;
	int timer, fast_fd; // -1 for none.
	atomic_bool fast;   // The fast clock covers user time.
	bool fast_tried;
	// What its samples have shown of FAST_SIGNAL. A thread that ever blocks it might collect it
	// with sigwait, or be interrupted by it in ppoll.
	_Atomic enum {
		MASK_UNSEEN,
		MASK_TAKES,
		MASK_BLOCKS
	} mask;
	uint64_t base_ns;	      // The thread's CPU time when the watch began.
	_Atomic uint64_t reported_ns; // Since then, as samples or as unsampled.
	uint64_t timer_ns, system_ns; // Only the thread's own handler uses these two.
};

struct sampler {
	atomic_bool running;
	atomic_uint inside; // Handlers that may be using the sampler.
	void (*on_sample)(const struct profattach_sample *sample);
	uint64_t timer_period_ns, fast_period_ns, tick_ns;
	struct watch *watches; // THREADS_MAX of them.

	// The handlers use none of the rest.
	bool taken;
	uint16_t *order; // The watches in use, by thread id, and then the free ones.
	size_t count, ever_used;
	uint64_t base_ns;    // The program's CPU time at the start.
	uint64_t settled_ns; // Reported for watches that have ended, or for no thread at all.
};

struct stack_buffer {
	atomic_bool taken;
	uintptr_t frames[STACK_DEPTH_MAX];
};

// What a signal carries to find its watch.
union watch_key {
	struct {
		uint32_t serial;
		uint16_t sampler, watch;
	};
	void *pointer;
	uint64_t bits;
};

struct sampling_state {
	struct sampler samplers[SAMPLERS_MAX];
	struct stack_buffer *stacks;
	_Atomic uint64_t *key_of_fd; // THREADS_MAX of them.
	void (*libc_handler)(int, siginfo_t *, void *);
};

extern struct sampling_state sampling;

void timer_signal_sigsafe(int number, siginfo_t *info, void *context);
void fast_signal_sigsafe(int number, siginfo_t *info, void *context);
