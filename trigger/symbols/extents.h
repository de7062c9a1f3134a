// Where each function starts and ends, which .eh_frame tells even when a file is stripped.
#pragma once

#include "trigger/symbols/elf_file.h"

struct extent {
	uint64_t start, end;
};

// Appends a struct extent for each entry of the file's .eh_frame_hdr, by start.
void extents_read(const struct elf_file *file, struct bytes *extents);

// The one that holds `address`, or NULL.
const struct extent *extents_find(const struct bytes *extents, uint64_t address);
