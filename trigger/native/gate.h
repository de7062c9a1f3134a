// The launcher's side of the launch handshake: agents that start call here, and wait.
#pragma once

#include "trigger/base/error.h"

#include <stdint.h>
#include <sys/types.h>

struct gate {
	int fd;		    // Readable when an agent waits.
	char variable[128]; // The entry for the program's environment.
};

// An agent holds its process for at most `patience_ns`.
bool gate_open(struct gate *gate, uint64_t patience_ns, struct profattach_error *err);
void gate_close(struct gate *gate);

// The next process that waits, or -1. Closing the result lets it go on. Anybody can call, so the
// process may be a stranger.
int gate_accept(const struct gate *gate, pid_t *pid_out);
