// Finds the separate files that hold a module's symbols and DWARF.
#pragma once

#include "trigger/symbols/debug_dirs.h"

#include <elfutils/libdw.h>

struct debug_places {
	const struct debug_dirs *dirs; // When set, the only place.
	int root_fd;		       // The target's root, searched before ours; or -1.
	const char *path;	       // Of the module.
};

// By build id, then by the debuglink of `file`, which may be closed, then from debuginfod.
bool debug_search_module(const struct debug_places *places, const char *build_id,
			 const struct elf_file *file, struct elf_file *debug_out);

// The file in which dwz put what `dwarf` shares with others.
bool debug_search_shared(const struct debug_places *places, Dwarf *dwarf,
			 struct elf_file *shared_out);
