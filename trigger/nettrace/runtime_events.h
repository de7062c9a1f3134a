// The names and fields of .NET's own events, which its traces leave out.
#pragma once

#include "common/metadata.h"

struct runtime_event {
	uint32_t id;
	const char *name;
	const struct runtime_field *fields; // NULL for an event that we only name.
};

// NULL for an event that we do not know, or that the trace has named otherwise.
const struct runtime_event *runtime_event_find(const char *provider, uint32_t id, const char *name);

// Adds the fields that this version of the event starts with.
void runtime_event_describe(const struct runtime_event *event, unsigned version,
			    uint32_t pointer_size, struct metadata_builder *row);
