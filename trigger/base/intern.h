// Numbers distinct keys 0, 1, 2, ... in order of arrival. An array indexed by those numbers makes
// it a map. Zero is a valid empty value.
#pragma once

#include "trigger/base/bytes.h"

#define INTERN_NONE UINT32_MAX

struct intern {
	struct bytes keys;    // Each at a multiple of 8, with a NUL after it.
	struct bytes entries; // Where each key is.
	uint64_t *slots;      // 32 bits of hash above the number plus one; 0 when empty.
	uint32_t mask, count;
};

void intern_release(struct intern *intern);

// Forgets every key and keeps the memory.
void intern_clear(struct intern *intern);

// The key's number, which is the previous `count` if it is new. INTERN_NONE when out of memory.
uint32_t intern_add(struct intern *intern, const void *key, size_t size);

// INTERN_NONE when absent.
uint32_t intern_find(const struct intern *intern, const void *key, size_t size);

// Valid until the next addition. `size_out` may be NULL.
const void *intern_key(const struct intern *intern, uint32_t number, size_t *size_out);
