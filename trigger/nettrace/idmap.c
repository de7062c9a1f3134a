// A map from ids to rows whose memory follows the number of rows, never the size of an id.
#include "trigger/nettrace/idmap.h"

enum {
	NEAR_SLACK = 64
};

void idmap_release(struct idmap *map)
{
	bytes_release(&map->near);
	bytes_release(&map->far);
	intern_release(&map->far_ids);
	*map = (struct idmap){ 0 };
}

bool idmap_put(struct idmap *map, uint64_t id, void *row)
{
	if (!map->count++)
		map->first_id = id;
	struct bytes *rows = &map->near;
	uint64_t at = id - map->first_id;
	if (at >= 2 * map->count + NEAR_SLACK) {
		rows = &map->far;
		at = intern_add(&map->far_ids, &id, sizeof(id));
		if (at == INTERN_NONE)
			return false;
	}
	size_t size = (at + 1) * sizeof(row);
	if (size > rows->size && !bytes_extend(rows, size - rows->size))
		return false;
	BYTES_ITEMS(void *, rows)[at] = row;
	return true;
}

void *idmap_get_far(const struct idmap *map, uint64_t id)
{
	uint32_t at = intern_find(&map->far_ids, &id, sizeof(id));
	return at < BYTES_COUNT(void *, &map->far) ? BYTES_ITEMS(void *, &map->far)[at] : NULL;
}
