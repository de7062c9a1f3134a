// Builds the JSON that commands, reports and the progress stream print.
#pragma once

#include "trigger/base/text.h"

#include <json-c/json.h>

// A JSON string of valid UTF-8, or JSON null for NULL.
json_object *text_json(const char *text);

// Marks a whole reply with the version of docs/json.md, and spells it on one line. The object owns
// the result.
const char *json_reply_text(json_object *reply);

// The object takes over `value`, which is returned. NULL is JSON null.
static inline json_object *json_set(json_object *object, const char *key, json_object *value)
{
	json_object_object_add(object, key, value);
	return value;
}

static inline void json_set_number(json_object *object, const char *key, uint64_t number)
{
	json_set(object, key, json_object_new_uint64(number));
}

static inline void json_set_flag(json_object *object, const char *key, bool flag)
{
	json_set(object, key, json_object_new_boolean(flag));
}

static inline void json_set_text(json_object *object, const char *key, const char *text)
{
	json_set(object, key, text_json(text));
}

// These two add an empty one, and return it.
static inline json_object *json_set_array(json_object *object, const char *key)
{
	return json_set(object, key, json_object_new_array());
}

static inline json_object *json_set_object(json_object *object, const char *key)
{
	return json_set(object, key, json_object_new_object());
}

static inline void json_release(json_object **object)
{
	json_object_put(*object);
}
#define SCOPED_JSON SCOPED(json_release)
