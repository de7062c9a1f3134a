// Finds the stubs through which a module calls other modules.
#pragma once

#include "trigger/symbols/elf_file.h"

struct stub {
	uint64_t start, end;
	const char *symbol; // What it calls; NULL when a resolver in this module chooses that.
	uint64_t resolver;
};

// Appends a struct stub for each PLT entry. The names last as long as the file is open.
void stubs_read(const struct elf_file *file, struct bytes *stubs);
