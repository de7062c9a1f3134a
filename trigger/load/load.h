// Starts the agent in a process that runs none, through ptrace.
#pragma once

#include "trigger/base/operation.h"
#include "trigger/process/process.h"

// Loads the library at `agent_path`, unless the process has it mapped from before, and calls its
// `int profattach_agent_start(void)`, which returns 0 or an errno value. Its threads may not be
// listening yet on return. After a failure the process runs on as it was.
bool agent_load(const struct process *process, const char *agent_path,
		const struct operation *operation, struct profattach_error *err);
