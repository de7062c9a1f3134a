// Keeps the newest stretch of a live trace in bounded memory, with all that its names need.

// Not thread-safe: feed it and write it out from one thread, or under one lock.
#pragma once

#include "trigger/base/sink.h"

#include <stdint.h>

struct trace_window;

// Keeps the last `span_ns`, or less when that would pass `memory_limit` bytes. NULL when out of
// memory.
struct trace_window *trace_window_create(uint64_t span_ns, size_t memory_limit);
void trace_window_destroy(struct trace_window *window);

// Takes a trace of any version.
struct sink trace_window_sink(struct trace_window *window);

// The stream has ended, whole or not: takes in the events that were held back for sorting.
bool trace_window_finish(struct trace_window *window, struct profattach_error *err);

// The stretch ends at the newest event, or at this time on the trace's clock if that is later. For
// before a write in mid-recording, as a quiet process has no recent events.
void trace_window_advance(struct trace_window *window, uint64_t now_ns);

// Writes a whole Nettrace 6 trace of the stretch, and keeps it. `kept_ns_out` may be NULL; it gets
// the stretch's length, which is under `span_ns` when the recording is, or memory was short.
bool trace_window_write(struct trace_window *window, struct sink sink, uint64_t *kept_ns_out,
			struct profattach_error *err);
