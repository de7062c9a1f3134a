// Finds processes: all of them, by name, or by descent.
#pragma once

#include "trigger/process/process.h"

// Replaces *pids_out with an array of pid_t: every process that the caller can see, but itself.
bool process_find_all(struct bytes *pids_out, struct profattach_error *err);

// The one process whose name, or program's file name, is `name`.
bool process_find_named(const char *name, pid_t *pid_out, struct profattach_error *err);

// Appends the pid_t of each child of the process.
void process_find_children(const struct process *process, struct bytes *pids);
