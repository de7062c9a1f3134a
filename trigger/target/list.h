// Lists the processes that can be attached to, and wakes none of them.
#pragma once

#include "trigger/base/operation.h"

#include <sys/types.h>

enum listed_state {
	LISTED_LISTENING, // Its agent or runtime takes requests.
	LISTED_DORMANT,	  // It has the agent mapped, with no threads; an attach starts them.
	LISTED_LOADABLE,  // An attach would load the agent.
};

struct listed_process {
	pid_t pid;
	uid_t uid;
	enum listed_state state;
	const char *runtime, *name, *command;
};

// Calls `visit` in order of PID. Loadable processes are left out unless `all` is set.
bool target_list(bool all, const struct operation *operation,
		 void (*visit)(const struct listed_process *process, void *context), void *context,
		 struct profattach_error *err);

const char *listed_state_name(enum listed_state state);
