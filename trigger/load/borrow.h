// Switches a stopped thread to the stub, which puts everything back when it is done.
#pragma once

#include "trigger/load/errand.h"
#include "trigger/load/interrupted.h"

enum {
	BORROW_STACK_FOR_REMAINDER = 32 << 10,
	BORROW_STACK_FOR_ERRAND = 56 << 10 // With room for pthread_create and any allocator.
};

// A stopped thread, with what has been found out about it.
struct loan {
	const struct tracee *tracee;
	const struct bytes *status;
	const struct remainder *remainder;
	uint64_t stack_top; // Nothing of the program's is below this.
};

// Once released, the thread launches the errand, unless that is NULL, and finishes the remainder,
// if there is one. Nothing has changed when this is false.
bool thread_borrow(const struct program *program, const struct stub *stub, const struct loan *loan,
		   const struct errand *errand);
