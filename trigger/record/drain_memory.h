// Memory that the trigger makes, pays for and shares with agents.
#pragma once

#include "trigger/base/error.h"

#include <stddef.h>

struct shared_memory {
	int fd;
	void *data; // NULL when there is none.
	size_t size;
};

// Every page is allocated here, so none is charged to a target. Its size is sealed, and unless
// `others_write`, so is any later writable mapping.
bool shared_memory_create(const char *name, size_t size, bool others_write,
			  struct shared_memory *memory_out, struct profattach_error *err);
void shared_memory_release(struct shared_memory *memory);

// The calling thread holds the lease until lease_end, or until it dies.
bool lease_create(struct shared_memory *lease_out, struct profattach_error *err);
// May be called again.
void lease_end(struct shared_memory *lease);
