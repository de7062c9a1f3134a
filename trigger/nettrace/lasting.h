// The events that give names to later ones, and so outlast the stretch that a window keeps.
#pragma once

#include "trigger/nettrace/segment.h"

bool lasting_kind(const struct trace_metadata *metadata);

// Whether the event changes what addresses mean in a native process.
bool lasting_is_mapping(const struct trace_metadata *metadata);

// Whether the event says that .NET has stopped recording, and from here on only lists its code.
bool lasting_is_stop(const struct trace_metadata *metadata);

// Takes out of `old` what is about processes that have ended and mappings that were replaced, and
// then, if it is still over `size_limit`, its older half. `recent` are the segments that follow it.
// False when out of memory.
bool lasting_prune(struct segment *old, const struct segment *recent, size_t recent_count,
		   size_t size_limit);
