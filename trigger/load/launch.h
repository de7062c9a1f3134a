// Finds a thread at a safe point, and has it launch the errand.
#pragma once

#include "trigger/load/errand.h"
#include "trigger/load/safepoint.h"

struct launch {
	struct program *program;
	struct judge *judge;
	struct errand *errand; // Its source is set. NULL only checks the seccomp filter.
	struct stub stub;
	const struct operation *operation;
	pid_t caller; // Once this process is no longer the tracer or its parent, nobody is waiting.
};

// Only a tracer may call this; see tracer_run.
bool launch_errand(const struct launch *launch, struct profattach_error *err);
