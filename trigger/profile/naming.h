// Turns the stacks of tallies into a profile's frames, and keeps the memory that a profile owns.
#pragma once

#include "trigger/profile/state.h"

struct profile_storage {
	struct bytes texts; // Pointers.
	struct intern stack_keys;
	struct bytes entries, stacks, frames, mappings, threads;
	struct bytes facts, notes, event_counts, heap_points, runs;
};

// Zero but for the first three. A failure sticks, and the answers after it mean nothing.
struct naming {
	struct collector *collector;
	struct profile_storage *storage;
	enum profile_detail detail;
	bool failed;
	struct intern texts, frames, mappings;
	struct bytes frame_flags;
	struct bytes key_spans, key_frames; // The frames of each of the names' keys.
	struct bytes stack, text;
};

enum stack_flag {
	STACK_MATCHED = 1,
	STACK_EXCLUDED = 2,
	STACK_CUT = 4,
	STACK_UNSAMPLED = 8,
};

void naming_release(struct naming *naming);

// A copy that the storage owns. Equal texts get the same one.
const char *naming_text(struct naming *naming, const char *text);

// The number of the mapping in the storage, which it is added to if need be.
uint32_t naming_mapping(struct naming *naming, struct profile_mapping mapping);

// Leaves the tally's frames in `naming->stack`, sets its `first_level` and `depth`, and returns the
// stack's flags. An event that is no sample and has no stack gets no frames.
unsigned naming_stack(struct naming *naming, struct tally *tally);
