// Typed events for C and C++ programs. Link with -lprofattach-agent.
//
//	PROFATTACH_PROVIDER(shop, "Acme-Shop");
//	PROFATTACH_EVENT(shop, order_placed, 1, PROFATTACH_INFO, 0x1, (u64, id), (str, item));
//
//	shop_order_placed(42, "tea");
//	if (shop_order_placed_enabled()) { ... }
//	PROFATTACH_EMIT(shop_order_placed, 42, costly_name());
//
// The functions come first, for language bindings. The macros at the end are built on them.
#ifndef PROFATTACH_EVENTS_H
#define PROFATTACH_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <uchar.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PROFATTACH_EVENTS_API __attribute__((visibility("default")))

enum {
	PROFATTACH_PAYLOAD_MAX = 61440, // Bytes. A larger event is counted as dropped.
	PROFATTACH_EVENT_FRAMES_MAX = 256,
};

enum profattach_level {
	PROFATTACH_ALWAYS,
	PROFATTACH_CRITICAL,
	PROFATTACH_ERROR,
	PROFATTACH_WARNING,
	PROFATTACH_INFO,
	PROFATTACH_VERBOSE,
};

// As Windows and .NET have it: { 0x6f1c2a9e, 0x3b7d, 0x4e58, { 0x9a, 0x10, ... } }.
struct profattach_guid {
	uint32_t data1;
	uint16_t data2, data3;
	uint8_t data4[8];
};

// How a field lies in a payload: little-endian, with no padding.
enum profattach_type {
	PROFATTACH_TYPE_U8 = 1,
	PROFATTACH_TYPE_U16,
	PROFATTACH_TYPE_U32,
	PROFATTACH_TYPE_U64,
	PROFATTACH_TYPE_VARUINT, // LEB128.
	PROFATTACH_TYPE_STR,	 // A u16 byte count, then UTF-8.
	PROFATTACH_TYPE_I8,
	PROFATTACH_TYPE_I16,
	PROFATTACH_TYPE_I32,
	PROFATTACH_TYPE_I64,
	PROFATTACH_TYPE_F32,
	PROFATTACH_TYPE_F64,
	PROFATTACH_TYPE_BOOL,	// Four bytes: 0 or 1.
	PROFATTACH_TYPE_PTR,	// Eight bytes.
	PROFATTACH_TYPE_GUID,	// A struct profattach_guid.
	PROFATTACH_TYPE_STR16,	// UTF-16, up to and with a zero code unit.
	PROFATTACH_TYPE_STRUCT, // The field's members, one after another.
	// Added to any of the above: a u16 count, then that many. A blob is an array of U8.
	PROFATTACH_TYPE_ARRAY = 0x100,
};

struct profattach_field {
	const char *name;
	uint32_t type; // enum profattach_type
	uint32_t member_count;
	const struct profattach_field *members;
};

enum {
	// The writer waits for room rather than drop the event, unless the trigger has gone or has
	// made no room for two seconds.
	PROFATTACH_EVENT_LOSSLESS = 1,
	PROFATTACH_EVENT_STACK = 2, // The event carries the stack of its writer.
};

// Append-only. Zero selects the default, as does a field beyond `size`.
struct profattach_event_info {
	uint32_t size; // sizeof this struct in the caller's build.
	uint32_t id;
	const char *name;
	uint64_t keywords;
	uint32_t level;
	uint32_t version; // Up to 255.
	uint32_t flags;
	uint32_t field_count;
	const struct profattach_field *fields;
	uint32_t opcode; // As in ETW, such as 1 for start and 2 for stop. Up to 255.
	uint32_t reserved;
};

// Zero it, and keep it in place while its provider is registered. Only the agent writes to it.
struct profattach_event {
	uint32_t enabled; // Non-zero while some recording wants the event.
	uint32_t handle;  // Non-zero once registered.
};

struct profattach_provider;

// Append-only. Zero selects the default, as does a field beyond `size`.
struct profattach_provider_info {
	uint32_t size; // sizeof this struct in the caller's build.
	uint32_t reserved;
	const char *name;
	const char *guid; // Default: derived from the name, as .NET's EventSource does.
};

// A recording has started or is about to stop taking a provider's events. Append-only.
struct profattach_provider_change {
	uint32_t size;
	bool starting;
	bool enabled; // Some recording still wants the provider after this change.
	// What a starting recording asked for. `arguments` is never NULL.
	uint32_t level;
	uint64_t keywords;
	const char *arguments;
};

typedef void profattach_provider_callback(const struct profattach_provider_change *change,
					  void *context);

// These copy what they are given. On failure they return NULL or false and set errno.
PROFATTACH_EVENTS_API struct profattach_provider *
profattach_provider_register(const struct profattach_provider_info *info);
PROFATTACH_EVENTS_API bool profattach_event_register(struct profattach_provider *provider,
						     const struct profattach_event_info *info,
						     struct profattach_event *event);

// The callback hears at once of the recordings that are already running. It may write events, also
// when a recording stops, and call any function here. Calls for one provider never overlap. NULL
// removes it; a call in progress on another thread is waited for.
PROFATTACH_EVENTS_API void profattach_provider_set_callback(struct profattach_provider *provider,
							    profattach_provider_callback *callback,
							    void *context);

// Switches its events off and removes its callback. What it has written stays readable.
PROFATTACH_EVENTS_API void profattach_provider_unregister(struct profattach_provider *provider);

static inline __attribute__((always_inline)) bool
profattach_event_enabled(const struct profattach_event *event)
{
	return __builtin_expect(__atomic_load_n(&event->enabled, __ATOMIC_RELAXED) != 0, 0);
}

// Writes a packed payload, if the event is enabled. All three writers are signal-safe.
PROFATTACH_EVENTS_API void profattach_event_write(const struct profattach_event *event,
						  const void *payload, size_t size);

// The same, but `fill` packs the payload straight into the `size` zero bytes that it is given. It
// runs once for each recording.
PROFATTACH_EVENTS_API void
profattach_event_write_with(const struct profattach_event *event, size_t size,
			    void (*fill)(void *payload, size_t size, const void *context),
			    const void *context);

// Writes a packed payload with a stack that the caller has, leaf first. The event is about thread
// `tid`, or the calling thread when that is 0.
PROFATTACH_EVENTS_API void profattach_event_write_stack(const struct profattach_event *event,
							const void *payload, size_t size,
							const uintptr_t *frames, size_t frame_count,
							int tid);

// Stamps the calling thread's events and samples from now on. NULL stands for no id. Not for
// signal handlers.
PROFATTACH_EVENTS_API void profattach_activity_set(const struct profattach_guid *activity,
						   const struct profattach_guid *related);

// Gives zeroes for no id. Either pointer may be NULL.
PROFATTACH_EVENTS_API void profattach_activity_get(struct profattach_guid *activity_out,
						   struct profattach_guid *related_out);

#ifdef __cplusplus
}
#endif

#include "events_macros.h"

// These declarations go at file scope, and may be in a header that many files and libraries use.

#define PROFATTACH_PROVIDER(provider, name) PROFATTACH_PROVIDER_(provider, name, PROFATTACH_NULL_)
#define PROFATTACH_PROVIDER_WITH_GUID(provider, name, guid)                                        \
	PROFATTACH_PROVIDER_(provider, name, guid)

// PROFATTACH_EVENT(provider, name, id, level, keywords, fields...) declares provider_name() and
// provider_name_enabled(). It takes up to 32 fields, each (type, name):
//
//	u8 u16 u32 u64 i8 i16 i32 i64 f32 f64 bool
//	ptr		const void *
//	guid		struct profattach_guid
//	str, str16	const char * in UTF-8, const char16_t *; NULL is written as empty
//	a struct's name	that struct
//	array(type)	two arguments: a pointer to any of the above, and a count
//	blob		two arguments: const void *, and a size
#define PROFATTACH_EVENT(provider, name, id, level, ...)                                           \
	PROFATTACH_EVENT_(provider, provider##_##name, #name, id, 0, 0, 0, level, __VA_ARGS__)

// The same with a version, an opcode, and flags such as PROFATTACH_EVENT_STACK.
#define PROFATTACH_EVENT_WITH(provider, name, id, version, opcode, flags, level, ...)              \
	PROFATTACH_EVENT_(provider, provider##_##name, #name, id, version, opcode, flags, level,   \
			  __VA_ARGS__)

// PROFATTACH_STRUCT(name, fields...) declares `struct name` with those members, and the field type
// `name`. An array or blob `x` is the two members x and x_length.
#define PROFATTACH_STRUCT(name, ...) PROFATTACH_STRUCT_(name, ~, __VA_ARGS__)

// Gives a provider its profattach_provider_callback. This one goes in a single source file.
#define PROFATTACH_PROVIDER_CALLBACK(provider, callback, context)                                  \
	PROFATTACH_CALLBACK_(provider, callback, context)

// PROFATTACH_EMIT(provider_name, arguments...) evaluates the arguments only if the event is
// enabled.
#define PROFATTACH_EMIT(...) PROFATTACH_EMIT_(__VA_ARGS__)

#endif
