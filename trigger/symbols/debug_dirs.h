// The ELF files below some folders, by build id. Zero is a valid empty value.
#pragma once

#include "trigger/base/error.h"
#include "trigger/base/intern.h"
#include "trigger/symbols/elf_file.h"

// What a file can give, best last.
enum debug_worth {
	DEBUG_WORTH_CODE,    // The program or library itself, stripped or not.
	DEBUG_WORTH_SYMBOLS, // .symtab
	DEBUG_WORTH_DWARF,
};

struct debug_dirs {
	struct intern keys;   // Build id and worth.
	struct bytes offsets; // For each key, where its path is.
	struct bytes paths;
};

void debug_dirs_release(struct debug_dirs *dirs);
bool debug_dirs_add(struct debug_dirs *dirs, const char *folder, struct profattach_error *err);
bool debug_dirs_open(const struct debug_dirs *dirs, const char *build_id, enum debug_worth worth,
		     struct elf_file *file_out);

bool debug_file_has(const struct elf_file *file, enum debug_worth worth);
