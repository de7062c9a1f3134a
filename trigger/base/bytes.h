// A growing run of bytes, which also serves as an array of structs.
//
// Zero is a valid empty value. Running out of memory sets `failed` and drops the addition, so a
// caller may append many times and check once.
#pragma once

#include "common/scope.h"
#include "common/varint.h"

#include <stdbool.h>
#include <string.h>

struct bytes {
	uint8_t *data;
	size_t size, capacity;
	bool failed;
};

#define SCOPED_BYTES SCOPED(bytes_release)
#define BYTES_ITEMS(type, bytes) ((type *)(void *)(bytes)->data)
#define BYTES_COUNT(type, bytes) ((bytes)->size / sizeof(type))
#define FOR_EACH(type, item, bytes)                                                                \
	for (__typeof__(type) *(item) = BYTES_ITEMS(type, bytes);                                  \
	     (item) && (const uint8_t *)(item) < (bytes)->data + (bytes)->size; (item)++)

void bytes_release(struct bytes *bytes);
bool bytes_grow(struct bytes *bytes, size_t more);

// Makes room for `more` bytes past the end without counting them. NULL when out of memory.
static inline void *bytes_reserve(struct bytes *bytes, size_t more)
{
	if (more >= bytes->capacity - bytes->size && !bytes_grow(bytes, more))
		return NULL;
	return bytes->data + bytes->size;
}

// Adds `more` zero bytes and returns them, or NULL when out of memory.
static inline void *bytes_extend(struct bytes *bytes, size_t more)
{
	void *added = bytes_reserve(bytes, more);
	if (!added)
		return NULL;
	bytes->size += more;
	return memset(added, 0, more);
}

static inline void bytes_append(struct bytes *bytes, const void *data, size_t size)
{
	void *added = bytes_reserve(bytes, size);
	if (added && size) {
		memcpy(added, data, size);
		bytes->size += size;
	}
}

#define BYTES_APPEND(bytes, type, ...) bytes_append(bytes, &(type){ __VA_ARGS__ }, sizeof(type))

static inline void bytes_append_varint(struct bytes *bytes, uint64_t value)
{
	uint8_t *added = bytes_reserve(bytes, VARINT_MAX);
	if (added)
		bytes->size = (size_t)(varint_put(added, value) - bytes->data);
}

// Appends a file, and leaves an uncounted NUL after it. Sets errno on failure: EFBIG past `limit`.
bool bytes_append_file(struct bytes *bytes, int dir_fd, const char *path, size_t limit);
