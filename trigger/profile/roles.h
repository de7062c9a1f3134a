// Knows the events that profilers write, and reads their fields.
#pragma once

#include "trigger/nettrace/payload.h"
#include "trigger/profile/profile.h"

enum role {
	ROLE_PLAIN,
	ROLE_NAMING, // A mapping, symbol, method and the like. Only the names can tell.
	ROLE_CPU,
	ROLE_THREAD_SAMPLE,
	ROLE_WALL,
	ROLE_ALLOC,
	ROLE_FREE,
	ROLE_NOTE,
	ROLE_PROCESS_INFO,
};

enum role role_of(const struct trace_metadata *metadata);

// True for .NET's allocation events. TraceEvent takes their stacks as word of where a thread is,
// so they end the thread's sample and begin another.
bool role_moves_thread(const struct trace_metadata *metadata);

// The measure that a role's events add to, or MEASURE_COUNT.
enum measure role_measure(enum role role);

// Reads the event's field at `index`, which is the next one in `payload`.
static inline uint64_t role_number(const struct trace_event *event, uint32_t index,
				   struct cursor *payload)
{
	const struct trace_metadata *metadata = event->metadata;
	switch (index < metadata->field_count ? metadata->fields[index].type : FIELD_VARUINT) {
	case FIELD_U8:
		return cursor_u8(payload);
	case FIELD_U32:
		return cursor_u32(payload);
	case FIELD_U64:
		return cursor_u64(payload);
	default:
		return cursor_varuint(payload);
	}
}

// The same for a string, which is appended to `text` as UTF-8.
void role_text(const struct trace_event *event, uint32_t index, struct cursor *payload,
	       struct bytes *text);

// Appends the frame that ends a wall sample's stack, such as "[waiting in poll]"; nothing for a
// running thread. `payload` is past the sample's value.
void role_wall_state(const struct trace_event *event, struct cursor *payload, struct bytes *text);
