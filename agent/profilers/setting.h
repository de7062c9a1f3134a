// Reads the client data that `record` gives its profilers.
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// The number after `key`, such as "hz=", or 0.
static inline uint64_t setting_read(const char *data, const char *key)
{
	const char *found = strstr(data, key);
	return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}
