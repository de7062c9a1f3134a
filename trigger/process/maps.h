// The memory mappings of a process.
#pragma once

#include "trigger/process/process.h"

struct mapping {
	uint64_t start, end, offset;
	dev_t device;
	ino_t inode;
	bool readable, writable, executable;
	bool deleted;	  // The file was removed or replaced; `path` has lost the kernel's suffix.
	const char *path; // "" for anonymous memory.
};

// Zero is a valid empty value.
struct maps {
	struct bytes text;
	struct bytes mappings; // struct mapping, by address.
};

#define SCOPED_MAPS SCOPED(maps_release)

// Replaces what *maps held. Sets errno on failure.
bool maps_read(const struct process *process, struct maps *maps);
void maps_release(struct maps *maps);

// The mapping that holds `address`, or NULL.
const struct mapping *maps_at(const struct maps *maps, uint64_t address);

// The lowest mapping of a file whose last path component starts with `prefix`, or NULL.
const struct mapping *maps_named(const struct maps *maps, const char *prefix);
