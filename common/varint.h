// The variable-length unsigned integers (LEB128) of nettrace, protobuf and DWARF.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	VARINT_MAX = 10
};

// Writes at most VARINT_MAX bytes and returns their end.
static inline uint8_t *varint_put(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out++ = (uint8_t)value;
	return out;
}

// Returns the end of the number, or NULL when it runs past `end` or VARINT_MAX bytes.
static inline const uint8_t *varint_get(const uint8_t *in, const uint8_t *end, uint64_t *value_out)
{
	uint64_t value = 0;
	for (unsigned shift = 0; in < end && shift < 64; shift += 7) {
		uint8_t byte = *in++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80) {
			*value_out = value;
			return in;
		}
	}
	return NULL;
}
