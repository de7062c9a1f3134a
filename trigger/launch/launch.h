// Starts a program with the agent, and holds it before main until it is attached to.
#pragma once

#include "trigger/native/gate.h"
#include "trigger/target/target.h"

struct launch {
	pid_t pid; // The caller waits for it.
	struct process process;
	struct gate gate;
	struct dotnet_port *port; // In place of the gate, for a .NET program.
};

#define LAUNCH_NONE ((struct launch){ .process = PROCESS_NONE, .gate.fd = -1 })
#define SCOPED_LAUNCH SCOPED(launch_release)

// Starts `argv` for launch_record with these options. It gets the caller's streams. `runtime` is
// as for target_open.
bool launch_for_recording(char *const *argv, const char *runtime,
			  const struct record_options *options, const struct operation *operation,
			  struct launch *launch, struct profattach_error *err);

// Records it from its start, as a back end's `record` does.
bool launch_record(struct launch *launch, const struct record_options *options, struct sink sink,
		   const struct operation *operation, struct record_result *result_out,
		   struct profattach_error *err);

// Lets go of every process that is still held.
void launch_release(struct launch *launch);

// The error for a program that cannot be started.
bool fail_to_start(const char *program, int os_errno, struct profattach_error *err);
