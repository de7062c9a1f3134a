// Calls that block until several bytes have moved, and return fewer when they are interrupted.
#pragma once

#include "trigger/load/tracee.h"

struct transfer {
	long number;
	enum {
		TRANSFER_BUFFER,
		TRANSFER_VECTOR,
		TRANSFER_MESSAGE
	} shape;
	int flags_argument; // 0 when it has none.
	bool receives;
};

// NULL for any other system call.
const struct transfer *transfer_find(long number);
uint64_t transfer_flags(const struct transfer *transfer, const uint64_t *arguments);

// Whether a second call could stand in for the rest of this one.
bool transfer_can_go_on(const struct program *program, const struct transfer *transfer,
			const uint64_t *arguments);

// The part of a transfer that a stop cut off.
struct remainder {
	long number; // -1 when there is none.
	uint64_t arguments[SYSCALL_ARGUMENTS];
	// The struct iovec to put in the process, for argument 1 or for `message`.
	struct bytes vector;
	bool has_message;
};

// For a call of the thread that has returned `done`. The caller releases the vector.
struct remainder transfer_remainder(const struct program *program, pid_t tid,
				    const struct transfer *transfer, const uint64_t *arguments,
				    uint64_t done);
