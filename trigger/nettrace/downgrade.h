// Puts events' descriptions and payloads in the types that Nettrace 4 and 5 have.
#pragma once

#include "trigger/nettrace/payload.h"

// Appends UTF-16 and a zero code unit. Text ends at a NUL, and each bad byte becomes U+FFFD.
void downgrade_append_text(struct bytes *out, const char *text, size_t size);

static inline void downgrade_append_string(struct bytes *out, const char *text)
{
	downgrade_append_text(out, text, strlen(text));
}

// Appends the payload of the metadata event that defines `id`.
void downgrade_append_metadata(struct bytes *out, uint32_t id,
			       const struct trace_metadata *metadata);

// The event's payload as that description has it: itself, or converted into `converted`. False
// when it is malformed or would be too long. Keep `converted` and `scratch` for many calls.
bool downgrade_payload(const struct trace_event *event, struct bytes *converted,
		       struct bytes *scratch, struct slice *payload_out);
