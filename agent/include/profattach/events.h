// Typed events for C and C++ programs. Link with -lprofattach-agent.
#ifndef PROFATTACH_EVENTS_H
#define PROFATTACH_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PROFATTACH_EVENTS_API __attribute__((visibility("default")))

enum profattach_level {
	PROFATTACH_ALWAYS,
	PROFATTACH_CRITICAL,
	PROFATTACH_ERROR,
	PROFATTACH_WARNING,
	PROFATTACH_INFO,
	PROFATTACH_VERBOSE,
};

// How a field lies in a payload: little-endian, with no padding.
enum profattach_type {
	PROFATTACH_TYPE_U8 = 1,
	PROFATTACH_TYPE_U16,
	PROFATTACH_TYPE_U32,
	PROFATTACH_TYPE_U64,
	PROFATTACH_TYPE_VARUINT, // LEB128.
	PROFATTACH_TYPE_STR,	 // A u16 byte count, then UTF-8.
};

struct profattach_field {
	const char *name;
	uint32_t type; // enum profattach_type
	uint32_t member_count;
	const struct profattach_field *members;
};

enum {
	// The writer waits for room rather than drop the event, unless the trigger has gone.
	PROFATTACH_EVENT_LOSSLESS = 1,
};

// Append-only. Zero selects the default, as does a field beyond `size`.
struct profattach_event_info {
	uint32_t size; // sizeof this struct in the caller's build.
	uint32_t id;
	const char *name;
	uint64_t keywords;
	uint32_t level;
	uint32_t version;
	uint32_t flags;
	uint32_t field_count;
	const struct profattach_field *fields;
};

// Zero it, and keep it in place while its provider is registered. Only the agent writes to it.
struct profattach_event {
	uint32_t enabled; // Non-zero while some recording wants the event.
	uint32_t handle;
};

struct profattach_provider;

// Append-only. Zero selects the default, as does a field beyond `size`.
struct profattach_provider_info {
	uint32_t size; // sizeof this struct in the caller's build.
	uint32_t reserved;
	const char *name;
	const char *guid; // Default: derived from the name, as .NET's EventSource does.
};

// These copy what they are given. On failure they return NULL or false and set errno.
PROFATTACH_EVENTS_API struct profattach_provider *
profattach_provider_register(const struct profattach_provider_info *info);
PROFATTACH_EVENTS_API bool profattach_event_register(struct profattach_provider *provider,
						     const struct profattach_event_info *info,
						     struct profattach_event *event);
PROFATTACH_EVENTS_API void profattach_provider_unregister(struct profattach_provider *provider);

// Writes a packed payload with a stack that the caller has, leaf first. The event is about thread
// `tid`, or the calling thread when that is 0. Signal-safe.
PROFATTACH_EVENTS_API void profattach_event_write_stack(const struct profattach_event *event,
							const void *payload, size_t size,
							const uintptr_t *frames, size_t frame_count,
							int tid);

#ifdef __cplusplus
}
#endif
#endif
