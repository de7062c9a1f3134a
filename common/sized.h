// Reading a public struct that starts with its size, and may be older or newer than ours.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// Fields that `given` lacks become zero. False when it sets one that `known` has no room for.
static inline bool sized_copy(void *known, size_t known_size, const void *given)
{
	uint32_t size = *(const uint32_t *)given;
	for (size_t at = known_size; at < size; at++)
		if (((const uint8_t *)given)[at])
			return false;
	memset(known, 0, known_size);
	memcpy(known, given, size < known_size ? size : known_size);
	return true;
}
