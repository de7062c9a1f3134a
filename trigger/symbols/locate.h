// Opens the very file that a process mapped, whatever has since happened to its path.
#pragma once

#include "trigger/process/maps.h"
#include "trigger/symbols/elf_file.h"

// A file is taken when it has `build_id`, or if that is "", the mapping's inode.
bool locate_mapped(const struct process *process, const struct mapping *mapping,
		   const char *build_id, struct elf_file *file_out);

// Whether a file of that path is mapped just there now. It costs far less than reading the maps.
bool locate_is_still_mapped(const struct process *process, const struct mapping *mapping);

// Opens a path as the process's loader had it. A file is taken when it has `build_id`.
bool locate_loaded(const struct process *process, int root_fd, const char *path,
		   const char *build_id, struct elf_file *file_out);
