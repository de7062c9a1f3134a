// An ELF file as a process has it mapped, read from that process's memory and never from disk.
#pragma once

#include "trigger/process/maps.h"

#include <elfutils/libdw.h>

struct range {
	uint64_t start, end;
};

static inline uint64_t range_size(struct range range)
{
	return range.end - range.start;
}

static inline bool range_holds(struct range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

// Every address here is one in the process.
struct image {
	struct image *next;
	int memory_fd;
	struct range span;
	uint64_t bias;
	struct range padding; // From the end of its code to the end of that page.
	struct range unwind_index, unwind_segment;
	struct range names, plt_relocations;
	uint64_t symbols, gnu_hash, sysv_hash;
	bool is_allocator;

	uint8_t *copy;	  // As large as the span; pages are fetched when first asked for.
	uint8_t *fetched; // A flag for each page.
	Elf *elf;
	Dwarf_CFI *cfi;
};

// NULL when no 64-bit ELF header is at `start`.
struct image *image_create(int memory_fd, uint64_t start);
void image_destroy(struct image *image);

// NULL when the bytes are outside the image, or cannot be read.
const void *image_bytes(struct image *image, uint64_t address, uint64_t size);

// Where a symbol that the image exports lies; empty when it exports none by that name.
struct range image_symbol(struct image *image, const char *name);

// The function that holds `address`, up to the start of the next; empty without unwind data.
struct range image_function(struct image *image, uint64_t address);

// NULL without unwind data. The first call fetches all of it, which is unwind_segment at most.
Dwarf_CFI *image_cfi(struct image *image);
