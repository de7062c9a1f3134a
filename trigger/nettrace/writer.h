// Writes a Nettrace 6 stream. Time is in nanoseconds of CLOCK_MONOTONIC.

// The first failure sticks: later calls do nothing, and flush and finish report it.
#pragma once

#include "trigger/base/sink.h"
#include "trigger/nettrace/event.h"

#include <stdint.h>

enum {
	TRACE_PAYLOAD_MAX = 1 << 20, // A larger event is counted as dropped.
	TRACE_FRAMES_MAX = 8190,     // All that TraceEvent takes. The rest of a stack is left out.
};

// The most that one call counts as dropped: a target can claim any number, and each 2^31 take a
// row.
#define TRACE_DROPPED_MAX (UINT64_C(1) << 40)

struct trace_writer;

struct trace_record {
	uint32_t metadata, thread; // As the writer numbered them.
	uint64_t time_ns;	   // One before the latest so far is raised to it.
	const void *payload;
	// With 32 bits here, compilers zero the rest in stores that straddle `activity`, and the
	// processor then stalls on reading it for longer than the whole write takes.
	size_t payload_size;
	uint32_t frame_count;
	const uint64_t *frames;
	const struct guid *activity; // NULL, or two: the activity and the related activity.
};

// Nothing reaches the sink before the first flush or full block. NULL when out of memory.
struct trace_writer *trace_writer_create(struct sink sink, uint64_t start_ns,
					 const struct trace_fact *facts, size_t fact_count);
// The same with another trace's clock, pointer size and facts.
struct trace_writer *trace_writer_create_for(struct sink sink, const struct trace_info *info);
// Does nothing once a thread has been numbered or the writer flushed.
void trace_writer_postpone_start(struct trace_writer *writer, uint64_t start_ns);
void trace_writer_destroy(struct trace_writer *writer);

// Takes a Nettrace 6 metadata row from its provider name on, so without its size and id. Equal
// rows get one number. Returns 0 for a row that is malformed or past the limits of format.h, and
// an event with that number is counted as dropped.
uint32_t trace_writer_metadata(struct trace_writer *writer, const void *row, size_t size);

// Numbers a thread, from 1. `name` may be NULL. A tid of 0 stands for the process as a whole.
uint32_t trace_writer_thread(struct trace_writer *writer, uint32_t pid, uint32_t tid,
			     const char *name);
void trace_writer_thread_rename(struct trace_writer *writer, uint32_t thread, const char *name);
// The number may then be given to another thread.
void trace_writer_thread_end(struct trace_writer *writer, uint32_t thread);

// Returns true when the record's stack is one that the writer does not remember, so that the caller
// can look at the addresses of those alone. Each process has its own stacks.
bool trace_writer_event(struct trace_writer *writer, const struct trace_record *record);

// Forgets the stacks seen so far, as is needed when an address changes its meaning.
void trace_writer_forget_stacks(struct trace_writer *writer);

// Leaves a gap of `count` in the thread's sequence numbers, by the next flush.
void trace_writer_dropped(struct trace_writer *writer, uint32_t thread, uint64_t count);

// Hands everything so far to the sink, in whole blocks.
bool trace_writer_flush(struct trace_writer *writer, struct profattach_error *err);

// Flushes, and marks the trace complete as of `end_ns`.
bool trace_writer_finish(struct trace_writer *writer, uint64_t end_ns,
			 struct profattach_error *err);
