// Keeps other people's text as text, whatever bytes it holds.
#pragma once

#include "trigger/base/bytes.h"

// Appends valid UTF-8: each bad byte becomes U+FFFD.
void text_append_valid(struct bytes *out, const char *text, size_t size);

// The same, and control and direction-changing characters become escapes such as \n and \x1b.
void text_append_visible(struct bytes *out, const char *text, size_t size);

// Writes what text_append_visible would append.
void text_print(FILE *out, const char *text);
