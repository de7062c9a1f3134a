// Takes a collector through a file, once or again.
//
// Names, and so the filters by name, are known only at a trace's end. A later pass therefore goes
// by what the last collector_profile decided, and leaves out the events that it left out.
#pragma once

#include "trigger/nettrace/event.h"
#include "trigger/profile/profile.h"

// Numbers are the last profile's, and times are since the trace began.
struct observed_event {
	const struct trace_event *event;
	uint64_t time_ns;
	uint32_t thread;
	uint32_t stack; // Or INTERN_NONE.
	// The part of that stack that was recorded, without the frames that the profile adds.
	uint32_t first_level, depth;
	bool plain; // Neither a sample, an allocation or a free, nor there only to name things.
};

// The stretch of time that a sample stands for.
struct observed_span {
	uint64_t start_ns, end_ns;
	uint32_t thread, stack;
	enum measure kind;
};

// Either callback may be NULL. They return false to stop the pass, with *err filled.
struct profile_observer {
	bool (*event)(void *context, const struct observed_event *event,
		      struct profattach_error *err);
	bool (*span)(void *context, const struct observed_span *span, struct profattach_error *err);
	void *context;
};

// The sink takes the trace from its first byte next. `name` is what messages call it. `observer`
// may be NULL, as it must be until there has been a profile.
bool collector_begin(struct collector *collector, const char *name,
		     const struct profile_observer *observer, struct profattach_error *err);

// There are no more bytes.
bool collector_finish(struct collector *collector, struct profattach_error *err);

// Fed by the first pass.
struct names *collector_names(const struct collector *collector);
