// Memory that the trigger makes, pays for and shares with agents.
#pragma once

#include "trigger/base/error.h"

#include <stddef.h>

struct shared_memory {
	int fd;
	void *data; // NULL when there is none.
	size_t size, allocated;
};

// Its size is sealed and, unless `others_write`, so is any later writable mapping. The first
// `allocated` bytes are allocated.
bool shared_memory_create(const char *name, size_t size, size_t allocated, bool others_write,
			  struct shared_memory *memory_out, struct profattach_error *err);

// Allocates up to offset `end`, so that no target is charged for those pages. Sets errno on
// failure.
bool shared_memory_allocate(struct shared_memory *memory, size_t end);

void shared_memory_release(struct shared_memory *memory);

// The calling thread holds the lease until lease_end, or until it dies.
bool lease_create(struct shared_memory *lease_out, struct profattach_error *err);
// May be called again.
void lease_end(struct shared_memory *lease);
