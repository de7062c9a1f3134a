// Decodes payloads: by their own description with a visitor, or by a known layout with a cursor.
#pragma once

#include "trigger/base/bytes.h"
#include "trigger/nettrace/cursor.h"
#include "trigger/nettrace/event.h"

enum payload_kind {
	PAYLOAD_BOOL, // In `unsigned_value`, as 0 or 1.
	PAYLOAD_SIGNED,
	PAYLOAD_UNSIGNED,
	PAYLOAD_FLOAT, // In `real`, as is the next. Either may be infinite or NaN.
	PAYLOAD_DOUBLE,
	// In `text`: strings, code units and arrays of them, GUIDs, decimals, and ISO 8601 times.
	PAYLOAD_TEXT,
	PAYLOAD_OBJECT, // Its fields follow, then PAYLOAD_OBJECT_END.
	PAYLOAD_OBJECT_END,
	PAYLOAD_ARRAY, // Its `unsigned_value` elements follow, then PAYLOAD_ARRAY_END.
	PAYLOAD_ARRAY_END,
};

struct payload_value {
	enum payload_kind kind;
	const char *name; // NULL for an element of an array, and for an end.
	const struct trace_field *field;
	union {
		int64_t signed_value;
		uint64_t unsigned_value;
		double real;
		struct slice text; // Meant as UTF-8, but any bytes. Lasts for the call.
	};
};

typedef void payload_visitor(void *context, const struct payload_value *value);

// Visits each field in order. False when the payload does not match its description, or memory ran
// out: what was visited is right, and every object and array has still been ended.
// `scratch` holds converted text; keep one for many calls.
bool payload_visit(const struct trace_event *event, payload_visitor *visit, void *context,
		   struct bytes *scratch);

static inline struct cursor payload_cursor(const struct trace_event *event)
{
	return cursor_over(event->payload, event->payload_size);
}

// Appends UTF-16 as UTF-8, with an uncounted NUL after it. A lone surrogate becomes U+FFFD.
void payload_append_utf16(struct bytes *out, struct slice utf16);
