// What /proc shows of a .NET runtime. None of this wakes the process.
#pragma once

#include "trigger/process/process.h"

#include <limits.h>

// Opens with O_PATH a path that the process gave, which may be relative to its working folder.
int runtime_open_path(const struct process *process, const char *path);

// The folder in which it keeps its socket, as it would spell it.
void runtime_temporary_folder(const struct process *process, char folder_out[PATH_MAX]);

// An O_PATH descriptor of the socket with the name that the protocol gives it, or -1.
int runtime_open_usual_socket(const struct process *process);

// The path that it really bound, if it has such a socket open. That differs from the usual one
// when the name was cut to fit, or the process sees another start time or TMPDIR than /proc shows.
bool runtime_find_bound_socket(const struct process *process, char path_out[PATH_MAX]);

// False, naming the variable, when its environment switches the diagnostic server off.
bool runtime_check_enabled(const struct process *process, struct profattach_error *err);

// The value of DOTNET_NAME, or of `other_prefix` NAME. The caller frees it. NULL when absent.
char *runtime_setting(const struct process *process, const char *name, const char *other_prefix);

// Whether start-up is past the point where the socket is made and the runtime may pause.
bool runtime_has_started(const struct process *process);

// The CPU time of the threads that serve diagnostics, in clock ticks.
uint64_t runtime_server_ticks(const struct process *process);
