// Names what keeps the caller from a process. Every command and `doctor` share these words.
#pragma once

#include "trigger/process/process.h"

// Says that the process has ended, and is false.
bool fail_ended(const struct process *process, struct profattach_error *err);

// False when the process is stopped, frozen or held by a debugger, so that it cannot answer.
bool process_check_running(const struct process *process, struct profattach_error *err);

// False, naming the user, capability or dumpable flag at fault, when the kernel does not let the
// caller look inside the process.
bool process_check_access(const struct process *process, struct profattach_error *err);

// Whether the caller has the capability in its own user namespace.
bool caller_is_capable(int capability);

// The process that traces the thread whose status file this is, as "PID (NAME)"; "" when none.
void process_tracer_name(const struct bytes *status, char name_out[static 2 * PROCESS_NAME_SIZE]);
