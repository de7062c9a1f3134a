// Empties the shared buffers of a recording's processes into its trace, in time order.
#pragma once

#include "common/buffers.h"
#include "trigger/symbols/symbolizer.h"

// Sizes for drain_add, which takes from BUFFERS_SIZE_MIN to BUFFERS_SIZE_MAX and rounds down to
// whole chunks. The second holds four million small events even if the trigger never gets to run.
enum {
	DRAIN_SIZE_FOR_SAMPLES = 8 << 20,
	DRAIN_SIZE_FOR_EVENTS = 128 << 20,
};

struct drain;	     // One for a recording. One thread creates, runs and destroys it.
struct drain_source; // The buffers of one process.

struct drain_totals {
	uint64_t events, dropped;
};

// The drain holds the lease: a page that tells the agents whether the trigger still wants the
// recording. It lapses when the drain is destroyed, or when its thread or process dies.
struct drain *drain_create(struct trace_writer *writer, struct profattach_error *err);
// Retires the sources that remain, so it comes before trace_writer_finish.
void drain_destroy(struct drain *drain);
int drain_lease_fd(const struct drain *drain);
void drain_end_lease(struct drain *drain);

// Makes `size` bytes of buffers for a process, which must outlive the source.
struct drain_source *drain_add(struct drain *drain, const struct process *process, size_t size,
			       struct profattach_error *err);
int drain_source_fd(const struct drain_source *source);

// True once the agent has closed the recording.
bool drain_source_closed(const struct drain_source *source);

// The next pass takes all that the process finished writing, and frees the source. The process
// must stay open until then.
void drain_source_retire(struct drain_source *source);

// Moves what is ready to the writer. Returns how long the caller may sleep before the next pass.
uint64_t drain_pass(struct drain *drain);

struct drain_totals drain_totals(const struct drain *drain);
