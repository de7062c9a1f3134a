// Bytes as an array that is indexed by someone else's numbers.
#pragma once

#include "trigger/base/bytes.h"

// Makes the array long enough for `index`, with zeroes. NULL when out of memory.
static inline void *array_item(struct bytes *array, size_t index, size_t item_size)
{
	size_t needed = (index + 1) * item_size;
	if (needed > array->size && !bytes_extend(array, needed - array->size))
		return NULL;
	return array->data + index * item_size;
}

static inline void arrays_release(struct bytes *const *arrays, size_t count)
{
	while (count--)
		bytes_release(*arrays++);
}

#define ARRAYS_RELEASE(...)                                                                        \
	arrays_release((struct bytes *[]){ __VA_ARGS__ },                                          \
		       sizeof((struct bytes *[]){ __VA_ARGS__ }) / sizeof(struct bytes *))
