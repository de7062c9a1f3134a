// What a stopped thread's registers and descriptor say, before its stack is unwound.
#pragma once

#include "trigger/load/tracee.h"

struct thread_state {
	const char *objection; // As in struct verdict.
	struct range stack;    // The one that the thread was started with.
	uint64_t stack_room;   // 0 when the stub must not run here at all.
};

struct thread_state thread_state_read(struct program *program, const struct tracee *tracee,
				      const struct bytes *status, uint32_t tid_offset,
				      uint32_t descriptor_size);
