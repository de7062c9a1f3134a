// Runs a recording of native processes from its start to a finished trace.
#pragma once

#include "trigger/native/gate.h"
#include "trigger/target/target.h"

// `gate` is NULL, or the one that the process was launched with.
bool recorder_run(const struct process *process, const struct gate *gate,
		  const struct record_options *options, struct sink sink,
		  const struct operation *operation, struct record_result *result_out,
		  struct profattach_error *err);

// Refuses options that no recording could run with, ahead of launching a program for it.
bool recorder_check(const struct record_options *options, struct profattach_error *err);

// The error for a launched program that ran without the agent.
bool fail_unrecorded(const char *program, struct profattach_error *err);
