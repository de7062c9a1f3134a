// Starts the agent in a process that runs none, through ptrace.
#pragma once

#include "trigger/base/operation.h"
#include "trigger/process/process.h"

// Loads the library at `agent_path`, unless the process has it mapped from before, and calls its
// `int profattach_agent_start(void)`, which returns 0 or an errno value. Its threads may not be
// listening yet on return. After a failure the process runs on as it was.
bool agent_load(const struct process *process, const char *agent_path,
		const struct operation *operation, struct profattach_error *err);

// What agent_load checks, in its order. Each gives the error that agent_load would, and changes
// nothing. A check may count on those before it having passed.
struct load_check {
	const char *name;
	bool (*run)(const struct process *process, const struct operation *operation,
		    struct profattach_error *err);
};

enum {
	LOAD_CHECK_COUNT = 5
};
extern const struct load_check load_checks[LOAD_CHECK_COUNT];
