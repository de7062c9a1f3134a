// What the hooks share with the host thread.
#pragma once

#include "agent/heap/sampled.h"
#include "common/stack.h"

#include <profattach/profiler.h>

enum {
	HEAP_DOORS = 64,
	HEAP_DEEP_STACKS = 64,
	HEAP_WRAPPERS_MAX = 64,
};

struct span {
	_Atomic uintptr_t start, size;
};

static inline bool span_holds(const struct span *span, uintptr_t address)
{
	return address - atomic_load_explicit(&span->start, memory_order_relaxed) <
	       atomic_load_explicit(&span->size, memory_order_relaxed);
}

// It stays mapped for late callers, and is all zeroes in a forked child.
struct heap_state {
	atomic_uint watch; // Numbers the watch that is on, or 0. The next five belong to it.
	uint64_t mean_bytes, seed;
	void (*on_alloc)(const struct profattach_allocation *allocation);
	void (*on_free)(const void *address);
	struct span agent;

	// The C++ runtimes' operator new, whose frames say nothing.
	atomic_uint wrapper_count;
	struct span wrappers[HEAP_WRAPPERS_MAX];

	// The threads inside a callback, spread out so that they do not share a cache line.
	struct {
		_Alignas(64) atomic_uint inside;
	} doors[HEAP_DOORS];

	// These hold nothing between watches.
	_Alignas(4096) struct heap_scratch {
		struct sampled sampled;
		atomic_bool deep_taken[HEAP_DEEP_STACKS];
		uintptr_t deep[HEAP_DEEP_STACKS][STACK_DEPTH_MAX];
	} scratch;
};

// Set before the first hook is made.
extern __attribute__((visibility("hidden"))) struct heap_state *heap_state;
