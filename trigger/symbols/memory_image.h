// What a process's memory says of the files that it has mapped.
#pragma once

#include "trigger/process/maps.h"
#include "trigger/symbols/elf_file.h"

// The first mapping of the same file in the run of mappings that `mapping` belongs to.
const struct mapping *memory_image_first(const struct maps *maps, const struct mapping *mapping);

// Gives "" when it has none, or when the caller may not read the memory. False when the memory was
// read and is not an ELF file.
bool memory_image_build_id(const struct process *process, const struct mapping *first,
			   char build_id_out[BUILD_ID_TEXT_SIZE]);

// Rebuilds the loaded parts of the file, which include .dynsym and .eh_frame.
bool memory_image_copy(const struct process *process, const struct maps *maps,
		       const struct mapping *first, struct elf_file *file_out);

// The kernel gives every 64-bit process the same vDSO, so this copies our own.
bool memory_image_vdso(struct elf_file *file_out);
