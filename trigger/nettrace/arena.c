// Hands out pieces from the end of its newest chunk.
#include "trigger/nettrace/arena.h"

#include <stdlib.h>

enum {
	CHUNK_SIZE = 32 << 10
};

struct arena_chunk {
	struct arena_chunk *next;
	uint8_t data[];
};

void *arena_take(struct arena *arena, size_t size)
{
	size = (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
	if (size > arena->left || !arena->chunks) {
		size_t capacity = size > CHUNK_SIZE ? size : CHUNK_SIZE;
		struct arena_chunk *chunk = malloc(sizeof(*chunk) + capacity);
		if (!chunk)
			return NULL;
		chunk->next = arena->chunks;
		*arena = (struct arena){ chunk, capacity, arena->size + capacity };
	}
	arena->left -= size;
	return memset(arena->chunks->data + arena->left, 0, size);
}

char *arena_text(struct arena *arena, struct slice text)
{
	char *copy = arena_take(arena, text.size + 1);
	return copy ? memcpy(copy, text.data, text.size) : NULL;
}

void arena_release(struct arena *arena)
{
	for (struct arena_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
		next = chunk->next;
		free(chunk);
	}
	*arena = (struct arena){ 0 };
}
