// Reads of this process's memory that fail instead of faulting.
#pragma once

#include "agent/unwind/arch_x86_64.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/uio.h>

// For code that reads other functions' frames, or memory that it does not own.
#define UNSANITIZED __attribute__((no_sanitize("address", "thread", "alignment")))

// Keeps a function's locals out of its caller's frame, and so off the deepest path of calls.
#define OWN_FRAME __attribute__((noinline))

// What to do where a filter denies process_vm_readv, unless a descriptor is given instead.
enum {
	FALLBACK_NONE = -1,
	FALLBACK_PROBE = -2, // Only for memory that no other thread has a reason to unmap.
};

// Keeps the bytes last fetched, so that parsers can ask for a few at a time.
struct peeker {
	int fallback; // FALLBACK_*, or a descriptor of /proc/self/mem.
	int tid;
	bool failed; // Stays set, so that a conclusion drawn from a failed read is not cached.
	uintptr_t lasting_start, lasting_end; // A module that cannot be unloaded.
	struct iovec local, remote;
	uintptr_t base;
	size_t size;
	uint8_t bytes[512];
};

void peeker_reset(struct peeker *peeker, int fallback);
bool peek_refilling(struct peeker *peeker, uintptr_t address, void *out, size_t size);
bool peek_unbuffered(struct peeker *peeker, uintptr_t address, void *out, size_t size);

static inline bool peek(struct peeker *peeker, uintptr_t address, void *out, size_t size)
{
	size_t at = address - peeker->base;
	if (at >= peeker->size || size > peeker->size - at)
		return peek_refilling(peeker, address, out, size);
	memcpy(out, peeker->bytes + at, size);
	return true;
}

bool page_is_readable(uintptr_t address);

UNSANITIZED static inline uintptr_t word_at(uintptr_t address)
{
	return *(const volatile uintptr_t *)address;
}

static inline uintptr_t page_start(uintptr_t address)
{
	return address & ~(uintptr_t)(PAGE - 1);
}
