// Finds a row by the id that a trace gave it: in an array while the ids are close together, as
// writers make them, and by hashing otherwise. Zero is a valid empty value.
#pragma once

#include "trigger/base/intern.h"

struct idmap {
	uint64_t first_id;
	size_t count;
	struct bytes near; // void *, by id - first_id.
	struct intern far_ids;
	struct bytes far; // void *, by number in far_ids.
};

void idmap_release(struct idmap *map);

// Replaces any row of that id. `row` is not NULL. False when out of memory.
bool idmap_put(struct idmap *map, uint64_t id, void *row);

void *idmap_get_far(const struct idmap *map, uint64_t id);

// NULL when absent.
static inline void *idmap_get(const struct idmap *map, uint64_t id)
{
	uint64_t at = id - map->first_id;
	void *row =
		at < BYTES_COUNT(void *, &map->near) ? BYTES_ITEMS(void *, &map->near)[at] : NULL;
	return row ? row : idmap_get_far(map, id);
}
