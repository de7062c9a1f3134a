// Keeps what a trace says of one process's mappings in step with the process.
#pragma once

#include "trigger/symbols/regions.h"

// What all the processes of a trace share. Zero is a valid empty value.
struct layout_shared {
	struct mapped_files files;
	struct regions regions;
	struct bytes notes; // Each change to a layout is queued here.
	uint64_t serial;
};

struct layout {
	struct layout_shared *shared;
	struct view view;
	struct spans regions; // Their numbers.
	uint64_t next_read_ns;
};

// Adds the mapping of the marks, and every mapping with code that the process has now.
void layout_begin(struct layout *layout, struct layout_shared *shared,
		  const struct process *process);
void layout_release(struct layout *layout);

// The number of the region that holds `address`, or 0.
uint32_t layout_find(const struct layout *layout, uint64_t address);

// Reads the maps again, unless that was done too recently to be worth its cost and not `forced`.
bool layout_refresh(struct layout *layout, bool forced);

// Adds the mapping that held `address` when the maps were last read.
void layout_discover(struct layout *layout, uint64_t address);

// Takes a struct module_notice, which may be malformed.
void layout_notice(struct layout *layout, const void *data, size_t size);

// Gives a range of generated code a region of its own, which has no names yet.
void layout_add_jit(struct layout *layout, uint64_t start, uint64_t end);
