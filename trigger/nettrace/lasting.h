// The events that give names to later ones, and so outlast the stretch that a window keeps.
#pragma once

#include "trigger/nettrace/segment.h"

bool lasting_kind(const struct trace_metadata *metadata);

// Whether the event changes what addresses mean in a native process.
bool lasting_is_mapping(const struct trace_metadata *metadata);

// Whether the event says that .NET has stopped recording, and from here on only lists its code.
bool lasting_is_stop(const struct trace_metadata *metadata);

// Copies `old` without the processes that have ended and the mappings that were replaced. If the
// rest is over `size_limit`, its older half is left out too. `recent` holds the segments that
// follow.
//
// Symbols are written once for a mapping id, which a later process may use again. `keep_unused`
// keeps those that no mapping has now.
//
// False when out of memory. The caller releases *copy_out either way.
bool lasting_copy(const struct segment *old, const struct bytes *recent, bool keep_unused,
		  size_t size_limit, struct segment *copy_out);
