// Reads little-endian values from bytes that may be too few.

// Reading past the end sets `failed` and gives zeroes, so a caller may read many and check once.
#pragma once

#include "common/varint.h"

#include <stdbool.h>
#include <string.h>

struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

// Bytes inside what a cursor reads: not terminated, and not aligned.
struct slice {
	const uint8_t *data;
	size_t size;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	const uint8_t *at = data ? data : (const void *)"";
	return (struct cursor){ at, at + size, false };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->at = cursor->end;
}

static inline struct slice cursor_slice(struct cursor *cursor, uint64_t size)
{
	if (__builtin_expect(size > cursor_left(cursor), 0)) {
		cursor_fail(cursor);
		size = 0;
	}
	cursor->at += size;
	return (struct slice){ cursor->at - size, size };
}

// A cursor over the next `size` bytes, which has failed if they are not there.
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
	struct slice part = cursor_slice(cursor, size);
	return (struct cursor){ part.data, part.data + part.size, cursor->failed };
}

static inline void cursor_copy(struct cursor *cursor, void *out, size_t size)
{
	if (__builtin_expect(size > cursor_left(cursor), 0)) {
		cursor_fail(cursor);
		memset(out, 0, size);
		return;
	}
	memcpy(out, cursor->at, size);
	cursor->at += size;
}

// An unsigned integer of up to 8 bytes, such as a pointer of the trace's size.
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;
	cursor_copy(cursor, &value, size);
	return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	return (uint8_t)cursor_uint(cursor, sizeof(uint8_t));
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	return (uint16_t)cursor_uint(cursor, sizeof(uint16_t));
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	return (uint32_t)cursor_uint(cursor, sizeof(uint32_t));
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	return cursor_uint(cursor, sizeof(uint64_t));
}

static inline uint64_t cursor_varuint(struct cursor *cursor)
{
	if (__builtin_expect(cursor->at < cursor->end && *cursor->at < 0x80, 1))
		return *cursor->at++;
	uint64_t value = 0;
	const uint8_t *next = varint_get(cursor->at, cursor->end, &value);
	if (next)
		cursor->at = next;
	else
		cursor_fail(cursor);
	return value;
}

static inline int64_t cursor_varint(struct cursor *cursor)
{
	uint64_t zigzag = cursor_varuint(cursor);
	return (int64_t)((zigzag >> 1) ^ -(zigzag & 1));
}

// UTF-8 after a u16 size, as in payloads.
static inline struct slice cursor_utf8(struct cursor *cursor)
{
	return cursor_slice(cursor, cursor_u16(cursor));
}

// UTF-8 after a varuint size, as in the blocks of Nettrace 6.
static inline struct slice cursor_string(struct cursor *cursor)
{
	return cursor_slice(cursor, cursor_varuint(cursor));
}

// The bytes of UTF-16 up to a zero code unit, which is skipped.
static inline struct slice cursor_utf16(struct cursor *cursor)
{
	size_t size = 0, left = cursor_left(cursor);
	while (size + 1 < left && (cursor->at[size] | cursor->at[size + 1]))
		size += 2;
	struct slice text = cursor_slice(cursor, size + 2);
	text.size = text.size ? size : 0;
	return text;
}
