// Moves the names of a rundown to the start of another trace.
//
// A runtime names its compiled methods only when a session stops. With the names up front, a live
// view has them, and so does a trace whose process is killed.
#pragma once

#include "trigger/nettrace/reader.h"
#include "trigger/nettrace/writer4.h"

struct snapshot {
	struct writer4 *writer;
	uint32_t method_kinds[UINT8_MAX + 1], module_kinds[UINT8_MAX + 1]; // By event version.
};

// Takes the events of a rundown. Set `writer`, and zero the rest.
struct trace_consumer snapshot_consumer(struct snapshot *snapshot);
