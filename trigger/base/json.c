// Makes JSON strings and replies.
#include "trigger/base/json.h"

json_object *text_json(const char *text)
{
	if (!text)
		return NULL;
	SCOPED_BYTES struct bytes valid = { 0 };
	text_append_valid(&valid, text, strlen(text));
	return json_object_new_string_len(valid.size ? (char *)valid.data : "", (int)valid.size);
}

const char *json_reply_text(json_object *reply)
{
	enum {
		JSON_VERSION = 1
	};
	json_set_number(reply, "json_version", JSON_VERSION);
	const char *text = json_object_to_json_string_ext(reply, JSON_C_TO_STRING_NOSLASHESCAPE);
	return text ? text : "null";
}
