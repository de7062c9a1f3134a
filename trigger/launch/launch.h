// Starts a program with the agent, and holds it before main until it is attached to.
#pragma once

#include "trigger/native/gate.h"
#include "trigger/target/target.h"

struct launch_options {
	char *const *argv;
	char *const *environment; // NULL for ours.
	const char *folder;	  // NULL for ours.
	const char *runtime;	  // As for target_open.
	int streams[3];		  // 0 for ours.
	uint64_t hold_ns;	  // The longest that a process is held.
	// What launch_record will be given, as far as is known. NULL when it will not be called.
	const struct record_options *recording;
};

struct launch {
	pid_t pid; // The caller waits for it.
	struct process process;
	struct gate gate;
	struct dotnet_port *port; // In place of the gate, for a .NET program.
};

#define LAUNCH_NONE ((struct launch){ .process = PROCESS_NONE, .gate.fd = -1 })
#define SCOPED_LAUNCH SCOPED(launch_release)

bool launch_start(const struct launch_options *options, struct launch *launch,
		  struct profattach_error *err);

// Records it from its start, as a back end's `record` does. No process is held afterwards.
bool launch_record(struct launch *launch, const struct record_options *options, struct sink sink,
		   const struct operation *operation, struct record_result *result_out,
		   struct profattach_error *err);

void launch_release(struct launch *launch);

// The error for a program that cannot be started.
bool fail_to_start(const char *program, int os_errno, struct profattach_error *err);
