// An open-addressed table of distinct keys.
#include "trigger/base/intern.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
	FIRST_SLOTS = 64
};

struct entry {
	size_t offset, size;
};

void intern_release(struct intern *intern)
{
	bytes_release(&intern->keys);
	bytes_release(&intern->entries);
	free(intern->slots);
	*intern = (struct intern){ 0 };
}

void intern_clear(struct intern *intern)
{
	if (intern->count)
		memset(intern->slots, 0, ((size_t)intern->mask + 1) * sizeof(*intern->slots));
	intern->keys.size = intern->entries.size = intern->count = 0;
}

const void *intern_key(const struct intern *intern, uint32_t number, size_t *size_out)
{
	const struct entry *entry = &BYTES_ITEMS(struct entry, &intern->entries)[number];
	if (size_out)
		*size_out = entry->size;
	return intern->keys.data + entry->offset;
}

// The slot that holds the key, or the empty one where it belongs.
static uint64_t *slot_find(const struct intern *intern, uint32_t hash, const void *key, size_t size)
{
	for (uint32_t at = hash;; at++) {
		uint64_t *slot = &intern->slots[at & intern->mask];
		if (!*slot)
			return slot;
		if (*slot >> 32 != hash)
			continue;
		size_t known_size;
		const void *known = intern_key(intern, (uint32_t)*slot - 1, &known_size);
		if (known_size == size && (!size || memcmp(known, key, size) == 0))
			return slot;
	}
}

static bool slots_grow(struct intern *intern)
{
	size_t old_count = intern->slots ? (size_t)intern->mask + 1 : 0;
	size_t count = old_count ? old_count * 2 : FIRST_SLOTS;
	uint64_t *slots = count <= UINT32_MAX ? calloc(count, sizeof(*slots)) : NULL;
	if (!slots)
		return false;
	for (size_t i = 0; i < old_count; i++) {
		size_t at = intern->slots[i] >> 32;
		while (intern->slots[i] && slots[at & (count - 1)])
			at++;
		slots[at & (count - 1)] |= intern->slots[i];
	}
	free(intern->slots);
	intern->slots = slots;
	intern->mask = (uint32_t)(count - 1);
	return true;
}

uint32_t intern_find(const struct intern *intern, const void *key, size_t size)
{
	if (!intern->count)
		return INTERN_NONE;
	return (uint32_t)*slot_find(intern, (uint32_t)XXH3_64bits(key, size), key, size) - 1;
}

uint32_t intern_add(struct intern *intern, const void *key, size_t size)
{
	if (intern->count >= intern->mask / 2 && !slots_grow(intern))
		return INTERN_NONE;
	uint32_t hash = (uint32_t)XXH3_64bits(key, size);
	uint64_t *slot = slot_find(intern, hash, key, size);
	if (*slot)
		return (uint32_t)*slot - 1;

	size_t offset = intern->keys.size;
	if (!bytes_reserve(&intern->entries, sizeof(struct entry)))
		return INTERN_NONE;
	void *copy = bytes_extend(&intern->keys, (size + 8) & ~(size_t)7);
	if (!copy)
		return INTERN_NONE;
	if (size)
		memcpy(copy, key, size);
	BYTES_APPEND(&intern->entries, struct entry, offset, size);
	*slot = (uint64_t)hash << 32 | ++intern->count;
	return intern->count - 1;
}
