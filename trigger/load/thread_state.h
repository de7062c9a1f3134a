// What a stopped thread's registers and descriptor say, before its stack is unwound.
#pragma once

#include "trigger/load/tracee.h"

struct thread_state {
	const char *objection; // As in struct verdict.
	struct range stack;    // The one that the thread was started with.
};

// As far as the main thread's stack may grow.
struct range first_stack(const struct program *program);

// The lowest address of the stack that has ever been written to, or 0. Every frame holds a return
// address, so none is below that, wherever the stack pointer is now.
uint64_t stack_deepest_use(const struct program *program, struct range stack);

struct thread_state thread_state_read(struct program *program, const struct tracee *tracee,
				      const struct bytes *status, uint32_t tid_offset,
				      uint32_t descriptor_size);
