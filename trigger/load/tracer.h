// Runs ptrace work apart from the caller.
#pragma once

#include "trigger/base/operation.h"

// Runs `work` in a child process that shares the caller's memory and descriptors, and waits for
// it. Stopping or killing the caller does not break it off, the caller's own waits and signals see
// nothing of it, and whatever it still traces is released when it ends.
bool tracer_run(bool (*work)(void *context, struct profattach_error *err), void *context,
		const struct operation *operation, struct profattach_error *err);

// Yama's ptrace_scope; 0 without Yama.
int yama_scope(void);
