// Looks at every process that the caller may inspect.
#include "trigger/target/list.h"

#include "common/protocol.h"
#include "trigger/process/find.h"
#include "trigger/target/target.h"

#include <sys/stat.h>

const char *listed_state_name(enum listed_state state)
{
	return state == LISTED_LISTENING ? "listening"
	       : state == LISTED_DORMANT ? "dormant"
					 : "loadable";
}

// Agents and .NET both have threads, and one stat is far quicker than reading the mappings.
static bool has_threads(pid_t pid)
{
	enum {
		LINKS_OF_ONE_THREAD = 3
	};
	char path[32];
	struct stat folder;
	(void)snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return stat(path, &folder) == 0 && folder.st_nlink > LINKS_OF_ONE_THREAD;
}

bool target_list(bool all, const struct operation *operation,
		 void (*visit)(const struct listed_process *process, void *context), void *context,
		 struct profattach_error *err)
{
	SCOPED_BYTES struct bytes pids = { 0 };
	if (!process_find_all(&pids, err))
		return false;
	FOR_EACH (pid_t, pid, &pids) {
		SCOPED_TARGET struct target target = TARGET_NONE;
		struct profattach_error ignored;
		if ((!all && !has_threads(*pid)) || !target_open(*pid, NULL, &target, &ignored))
			continue;
		struct operation fresh = operation_restart(operation);
		if (!operation_check(&fresh, "the list of processes", err))
			return false;
		enum listed_state state = LISTED_LISTENING;
		if (!target.backend->listens(&target))
			state = maps_named(&target.maps, AGENT_LIBRARY) ||
						maps_named(&target.maps, "memfd:" AGENT_LIBRARY)
					? LISTED_DORMANT
					: LISTED_LOADABLE;
		if (state != LISTED_LISTENING &&
		    !(all && target.backend->loads && maps_named(&target.maps, "libc.so.6")))
			continue;
		SCOPED_FREE char *command = process_command(&target.process);
		visit(&(struct listed_process){ *pid, target.process.uid, state,
						target.backend->runtime, target.process.name,
						command ? command : "" },
		      context);
	}
	return true;
}
