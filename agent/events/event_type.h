// The distinct event descriptions that this process has had. None is ever freed, so a record
// outlives the library that wrote it, and a library that is loaded again gets the same numbers.
#pragma once

#include "common/guid.h"

#include <profattach/events.h>

struct event_type {
	uint16_t number; // The type of its records.
	uint8_t level, version;
	uint32_t id;
	uint64_t keywords;
	const char *name;
	size_t row_size;
	uint8_t row[]; // Its Nettrace metadata.
};

// The handle of a registered event is its type's number, with its flags above.
enum {
	HANDLE_FLAGS_SHIFT = 16
};

// One thread at a time. Returns NULL with errno set on failure.
const struct event_type *event_type_intern(const char *provider, const struct guid *provider_guid,
					   const struct profattach_event_info *info);
