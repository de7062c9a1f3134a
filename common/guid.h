// GUIDs in Microsoft byte order, and their text form.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct guid {
	uint8_t bytes[16];
};

enum {
	GUID_TEXT_SIZE = 37
};

// Takes either letter case, with or without dashes, braces, parentheses or surrounding blanks.
bool guid_parse(const char *text, struct guid *guid_out);
void guid_format(const struct guid *guid, char text_out[GUID_TEXT_SIZE]);
bool guid_is_zero(const struct guid *guid);
bool guid_equal(const struct guid *a, const struct guid *b);
