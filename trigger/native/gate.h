// The launcher's side of the launch handshake: agents that start call here, and wait.
#pragma once

#include "trigger/base/operation.h"
#include "trigger/process/process.h"

#include <stdint.h>
#include <sys/types.h>

#define GATE_HOLD_NS UINT64_C(30000000000) // Unless the user gives another.
#define GATE_REMEDY "it has to use a shared glibc, and not be set-uid or have PROFATTACH_DISABLE"

struct gate {
	int fd;		    // Readable when an agent waits.
	char variable[128]; // The entry for the program's environment.
};

// An agent holds its process for at most `patience_ns`.
bool gate_open(struct gate *gate, uint64_t patience_ns, struct profattach_error *err);
void gate_close(struct gate *gate);

// The next process that waits, or -1. Anybody can call, so the
// process may be a stranger.
int gate_accept(const struct gate *gate, pid_t *pid_out);

// Lets a held process go on, even if a fork of ours still has a copy of the descriptor.
void gate_release(int *held);

// Waits until that process is held. The gate is then closed, so
// that none of its descendants is held.
bool gate_await(struct gate *gate, const struct process *process, const struct operation *operation,
		int *held_out, struct profattach_error *err);
