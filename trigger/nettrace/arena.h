// Memory that is handed out in pieces that never move, and given back all at once.
#pragma once

#include "trigger/nettrace/cursor.h"

// Zero is a valid empty value.
struct arena {
	struct arena_chunk *chunks;
	size_t left; // In the first chunk.
	size_t size; // All chunks together.
};

// Zeroed, and aligned for any of our structs. NULL when out of memory.
void *arena_take(struct arena *arena, size_t size);

// A terminated copy. NULL when out of memory.
char *arena_text(struct arena *arena, struct slice text);

// Leaves it empty, and fit to be used again.
void arena_release(struct arena *arena);
