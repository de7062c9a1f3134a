// What a collector gathers from events, and what a profile is then made from.
#pragma once

#include "trigger/nettrace/reader.h"
#include "trigger/profile/filter.h"
#include "trigger/profile/heap.h"
#include "trigger/profile/passes.h"
#include "trigger/profile/roles.h"

// Events that are alike in all of this share a tally.
struct tally_key {
	uint32_t thread, kind; // As the reader numbers them.
	uint32_t stack;	       // In `stacks`, or INTERN_NONE.
	uint32_t wait;	       // In `waits`, or INTERN_NONE.
};

struct tally {
	struct tally_key key;
	uint64_t events, value;
	uint8_t role;
	// The last profile's verdict, and its numbers for this tally.
	bool kept;
	uint32_t thread, stack, entry;
	uint32_t first_level, depth;
};

struct known_kind {
	const struct trace_metadata *metadata; // NULL until it is seen.
	enum role role;
	bool moves_thread;
};

struct known_thread {
	const struct trace_thread *thread; // NULL until it is seen.
	// A .NET sample lasts until the thread's next one. Both numbers are plus one, or 0.
	uint32_t open_tally, sample_kind;
	uint64_t open_since_ns;
	uint32_t last_runs[MEASURE_WALL + 1]; // Plus one.
};

enum {
	RECENT_TALLY_BITS = 12
};

struct collector {
	struct profile_filter filter; // `to_ns` is never 0.
	struct pattern match, exclude;
	bool by_activity;

	struct trace_reader *reader;
	const struct trace_info *info;
	struct names *names;
	// Gives the keys. In a later pass it is a fresh one, which gives the same keys again.
	struct names *keys;
	struct profile_observer observer;
	bool finished, again, keeps_runs;
	bool counts_all; // No single event is filtered or observed.

	struct bytes kinds, threads, tallies;
	struct intern tally_keys;
	uint32_t recent_tallies[1 << RECENT_TALLY_BITS]; // Plus one.
	struct intern stacks;				 // Keys of names, from the leaf.
	struct intern waits, notes;
	struct bytes command; // Ends in NUL.
	struct bytes runs;    // struct profile_run, with tallies for entries.
	struct bytes scratch;
	struct heap heap;

	// As they stood at the last reset.
	uint64_t resets, reset_ns, reset_events, reset_dropped;
};

// What a reader must call to fill the collector.
struct trace_consumer collector_consumer(struct collector *collector);
