// Names what keeps the caller from a process. Every command and `doctor` share these words.
#pragma once

#include "trigger/process/process.h"

// False when the process is stopped, frozen or held by a debugger, so that it cannot answer.
bool process_check_running(const struct process *process, struct profattach_error *err);

// False, naming the user, capability or dumpable flag at fault, when the kernel does not let the
// caller look inside the process.
bool process_check_access(const struct process *process, struct profattach_error *err);
