// Keeps other people's text as text, whatever bytes it holds.
#pragma once

#include "trigger/base/bytes.h"

#include <json-c/json.h>

// Appends valid UTF-8: each bad byte becomes U+FFFD.
void text_append_valid(struct bytes *out, const char *text, size_t size);

// The same, and control and direction-changing characters become escapes such as \n and \x1b.
void text_append_visible(struct bytes *out, const char *text, size_t size);

// Writes what text_append_visible would append.
void text_print(FILE *out, const char *text);

// A JSON string of valid UTF-8, or JSON null for NULL.
json_object *text_json(const char *text);

// Marks a whole reply with the version of docs/json.md, and spells it on one line. The object owns
// the result.
const char *json_reply_text(json_object *reply);

static inline void json_release(json_object **object)
{
	json_object_put(*object);
}
#define SCOPED_JSON SCOPED(json_release)
