// The one model that every report is a view of: distinct (thread, stack) entries and their
// measures.
//
// A collector takes the bytes of a trace, from a file or live, in memory that follows the distinct
// stacks. At any point it gives a profile: plain arrays that own their text. That text comes from
// the trace and may hold any bytes; none of it is NULL, and what is unknown is "" or 0.
#pragma once

#include "common/guid.h"
#include "trigger/base/intern.h"
#include "trigger/base/operation.h"
#include "trigger/base/sink.h"

// The default is the first that has data.
enum measure {
	MEASURE_CPU,
	MEASURE_THREAD_TIME, // .NET's samples, which count blocked threads too.
	MEASURE_WALL, // Running plus waiting. A wait ends in a frame such as "[waiting in poll]".
	MEASURE_RUNNING,
	MEASURE_WAITING,
	MEASURE_ALLOCATED,
	MEASURE_ALLOCATIONS,
	MEASURE_LIVE,
	MEASURE_PEAK,
	MEASURE_EVENTS, // Other events with stacks, under a root such as "[event Shop/placed]".
	MEASURE_COUNT
};

enum measure_unit {
	UNIT_NANOSECONDS,
	UNIT_BYTES,
	UNIT_COUNT,
};

struct measure_info {
	const char *name;  // As --measure takes it: "cpu".
	const char *title; // "CPU time"
	enum measure_unit unit;
	enum measure kind; // The first of the measures that come from the same events.
};

extern const struct measure_info measures[MEASURE_COUNT];

// Zero keeps everything. Lists are separated by commas.
struct profile_filter {
	const char *threads;	 // Ids, or names in which * and ? are wildcards.
	const char *processes;	 // The same.
	uint64_t from_ns, to_ns; // Since the trace began; a `to_ns` of 0 is its end.
	struct guid activity;
	const char *match;   // Keeps stacks with a function that has this text or extended regex.
	const char *exclude; // Drops them.
};

// How finely frames are told apart.
enum profile_detail {
	PROFILE_BY_FUNCTION, // A frame is a function of a module.
	PROFILE_BY_LINE,     // Also sets `file` and `line`.
	PROFILE_BY_ADDRESS,  // Also sets `address`, `mapping` and `inlined`.
};

struct profile_frame {
	const char *function, *module, *file;
	uint32_t line, mapping;
	uint64_t address;
	bool inlined; // Into the frame before it in a stack, which has the same address.
	bool unnamed, managed;
	bool mark; // Made up, as "[cut]" and "[waiting in poll]" are.
};

struct profile_mapping {
	const char *path, *build_id;
	uint64_t start, end, offset;
};

struct profile_thread {
	uint64_t pid, tid;
	const char *name, *process;
};

struct profile_stack {
	const uint32_t *frames; // From the root to the leaf.
	uint32_t depth;		// At least 1.
};

// Has at least one value that is not zero.
struct profile_entry {
	uint32_t thread, stack;
	uint64_t samples;
	uint64_t values[MEASURE_COUNT];
};

struct profile_total {
	uint64_t value;
	uint64_t samples;   // The events of its kind.
	uint64_t cut;	    // The part of `value` on stacks that do not reach their root.
	uint64_t unsampled; // The part of `value` that no sample saw.
};

struct profile_fact {
	const char *key, *value;
};

struct profile_event_count {
	const char *provider, *event;
	uint64_t id, count;
};

// The most bytes that were live in the stretch of time that starts at `time_ns`.
struct profile_heap_point {
	uint64_t time_ns, bytes;
};

// Samples that followed each other on one thread with one stack.
struct profile_run {
	uint32_t entry;
	enum measure kind; // CPU, thread or wall time.
	uint64_t value;
};

enum {
	PROFILE_HEAP_POINTS_MAX = 1024,
	PROFILE_RUNS_MAX = 1 << 19,
};

struct profile {
	const struct profile_entry *entries;
	const struct profile_stack *stacks;
	const struct profile_frame *frames;
	const struct profile_mapping *mappings; // The first stands for none.
	const struct profile_thread *threads;	// Those with events, so some may have no entry.
	size_t entry_count, stack_count, frame_count, mapping_count, thread_count;
	struct profile_total totals[MEASURE_COUNT];

	const struct profile_fact *facts; // The trace's own, as in docs/trace-format.md.
	const char *const *notes;	  // What profilers want the reader to know.
	const struct profile_event_count *event_counts; // Most frequent first.
	const struct profile_heap_point *heap_points;	// Times are since the trace began.
	const struct profile_run *runs;			// In time order; see collector_keep_runs.
	size_t fact_count, note_count, event_kind_count, heap_point_count, run_count;

	const char *command;
	uint64_t started_unix_ns, duration_ns;
	uint64_t events, events_unfiltered, dropped;
	double rate_hz; // Reached: samples for each second of sampled CPU or thread time.
	bool complete;	// The trace has its end.

	struct profile_storage *storage;
};

void profile_release(struct profile *profile);
#define SCOPED_PROFILE SCOPED(profile_release)

// The first measure that has data, or MEASURE_CPU.
enum measure profile_default_measure(const struct profile *profile);

// `total` counts a stack once, however often the frame recurs in it.
struct profile_rank {
	uint32_t frame;
	uint64_t self, total;
	uint32_t height; // The fewest calls between it and the end of a stack.
};

// Replaces `ranks_out` with a struct profile_rank for each frame that has a total: by self, then by
// total, then by name.
bool profile_rank(const struct profile *profile, enum measure measure, struct bytes *ranks_out,
		  struct profattach_error *err);

// Replaces `numbers_out` with a uint32_t for each frame of `other`: the frame of `profile` with the
// same function, module, file and line, or INTERN_NONE.
bool profile_pair_frames(const struct profile *profile, const struct profile *other,
			 struct bytes *numbers_out, struct profattach_error *err);

struct collector;

// `filter` may be NULL, and must outlive the result. `debug_dirs` is NULL, or ends in NULL.
bool collector_create(const struct profile_filter *filter, const char *const *debug_dirs,
		      struct collector **collector_out, struct profattach_error *err);
void collector_destroy(struct collector *collector);

// Also keeps the order of the samples, unless they come to more than PROFILE_RUNS_MAX runs.
void collector_keep_runs(struct collector *collector);

// Takes a trace in pieces of any size.
struct sink collector_sink(struct collector *collector);

// What has come so far. Release the result; it does not depend on the collector.
bool collector_profile(struct collector *collector, enum profile_detail detail,
		       struct profile *profile_out, struct profattach_error *err);

// Starts the counts and the duration again from now. Names and live blocks are kept.
void collector_reset(struct collector *collector);

// The sink takes another trace of the same processes next, from its first byte. Only names are
// kept.
bool collector_next_trace(struct collector *collector, struct profattach_error *err);
