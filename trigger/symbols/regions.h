// The mappings that a trace has been told of. Processes that map the same file at the same address
// share one, and so its symbols. Zero is a valid empty value.
#pragma once

#include "trigger/symbols/mapped_files.h"

struct region {
	uint64_t start, end, offset;
	struct mapped_file *file; // NULL for generated code and the like.
	uint64_t serial;	  // Sets apart those with no file that must not be shared.
};

struct regions {
	struct intern regions;
	struct intern segments; // Those whose metadata has been written.
};

void regions_release(struct regions *regions);

// From 1; 0 when out of memory.
uint32_t regions_number(struct regions *regions, struct region region);
struct region regions_get(const struct regions *regions, uint32_t number);

// Queues the notes that put it into a process. `path` is for a region with no file.
void regions_note(struct regions *regions, uint32_t number, const char *path, struct bytes *notes);

// Address in the process minus address in the file.
uint64_t region_bias(struct region region);

// What the kernel maps for a segment of the file.
struct region region_of_segment(struct mapped_file *file, const GElf_Phdr *load, uint64_t bias);
