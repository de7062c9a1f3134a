// What a trace holds, whichever version of the format it came in.

// Texts end in NUL and are never NULL. They are as the file has them, so they may hold any other
// byte, and must go through trigger/base/text.h on their way to a user.
#pragma once

#include "common/metadata.h"

struct trace_field {
	const char *name; // Empty for the element of an array.
	enum field_type type;
	uint32_t length;      // Of a FIELD_FIXED_ARRAY.
	uint32_t child_count; // An object's fields, or an array's one element.
	const struct trace_field *children;
};

// A kind of event. It lasts as long as its reader.
struct trace_metadata {
	uint32_t index; // 0, 1, 2, ... over the distinct kinds of a trace.
	uint32_t id;
	const char *provider, *name;	 // The name is empty when neither the trace nor we know it.
	struct metadata_options options; // Keywords, level, version, opcode and provider GUID.
	uint32_t field_count;		 // 0 also when the trace does not describe the payload.
	const struct trace_field *fields;
	const uint8_t *row; // The same as a Nettrace 6 row, as trace_writer_metadata takes it.
	size_t row_size;
};

// It lasts as long as its reader. The name changes when the thread is renamed.
struct trace_thread {
	uint32_t key; // 0, 1, 2, ... over the distinct pairs of pid and tid.
	uint32_t pid;
	uint64_t tid; // 0 for the process as a whole.
	const char *name;
};

// Events share a stack until the next sequence point. The same frames may come again after it.
struct trace_stack {
	uint64_t key; // Never 0, and never used again for other frames.
	// The consumer's own, to do its work once per stack. Zero at first.
	uint64_t note[2];
	uint32_t frame_count; // At least 1.
	uint64_t frames[];    // From the leaf to the root, also in a 32-bit trace.
};

// It, its payload, stack and activity last only for the callback.
struct trace_event {
	const struct trace_metadata *metadata;
	const struct trace_thread *thread;
	uint64_t time_ns; // On the trace's own clock, and never before the previous event's.
	const uint8_t *payload;
	uint32_t payload_size;
	struct trace_stack *stack;   // NULL when there is none.
	const struct guid *activity; // NULL, or two: the activity and the related activity.
};

struct trace_fact {
	const char *key, *value;
};

// The trace as a whole. The last four grow as it is read.
struct trace_info {
	uint32_t format;       // 3 for NetPerf, or 4 to 6. Zero until the header has been read.
	uint32_t pointer_size; // 4 or 8.
	uint64_t start_ns;     // On the trace's own clock.
	int64_t start_utc_ns;  // The same moment, since 1970.
	// Older formats have ProcessId, HardwareThreadCount and ExpectedCPUSamplingRate.
	const struct trace_fact *facts;
	size_t fact_count;

	uint64_t end_ns; // The latest event or sequence point, and at least start_ns.
	uint64_t events, dropped;
	bool complete; // The end-of-stream mark was seen.
};
