// The functions of one module, by address in the file. Zero is a valid empty value.
#pragma once

#include "trigger/symbols/elf_file.h"

struct function {
	uint64_t start, end;
	const char *symbol; // As the linker has it; NULL when only the extent is known.
};

struct functions {
	struct bytes entries; // By start.
	struct bytes symbols;
	struct bytes extents; // From .eh_frame, by start.
};

void functions_release(struct functions *functions);

// Copies in what a file of the module knows: .symtab, or else .dynsym and MiniDebugInfo; PLT stubs;
// and extents. `bias` is 0 unless the file is a copy of memory, where the loader has added it to
// the pointers in the dynamic section.
void functions_add(struct functions *functions, const struct elf_file *file, uint64_t bias);

// The function that holds `address`, under the best of its names. Its range leaves out other
// functions that lie within it.
bool functions_find(const struct functions *functions, uint64_t address,
		    struct function *function_out);
