// Repairs and escapes text from targets and traces.
#include "trigger/base/text.h"

#include <unistr.h>

static bool is_hidden(ucs4_t code)
{
	bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
	bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	return control || reorders;
}

static void append_escape(struct bytes *out, ucs4_t code)
{
	char escape[12];
	int size = code == '\n'	  ? snprintf(escape, sizeof(escape), "\\n")
		   : code == '\t' ? snprintf(escape, sizeof(escape), "\\t")
		   : code < 0x100 ? snprintf(escape, sizeof(escape), "\\x%02x", code)
				  : snprintf(escape, sizeof(escape), "\\u%04x", code);
	bytes_append(out, escape, (size_t)size);
}

static void append(struct bytes *out, const char *text, size_t size, bool escape)
{
	size_t clean_from = 0;
	for (size_t at = 0; at < size;) {
		ucs4_t code = (uint8_t)text[at];
		int length =
			code < 0x80 ? 1 : u8_mbtoucr(&code, (const uint8_t *)text + at, size - at);
		size_t next = at + (length < 0 ? 1 : (size_t)length);
		if (length < 0 || (escape && is_hidden(code))) {
			bytes_append(out, text + clean_from, at - clean_from);
			if (length < 0)
				bytes_append(out, "\uFFFD", strlen("\uFFFD"));
			else
				append_escape(out, code);
			clean_from = next;
		}
		at = next;
	}
	if (size)
		bytes_append(out, text + clean_from, size - clean_from);
}

void text_append_valid(struct bytes *out, const char *text, size_t size)
{
	append(out, text, size, false);
}

void text_append_visible(struct bytes *out, const char *text, size_t size)
{
	append(out, text, size, true);
}

void text_print(FILE *out, const char *text)
{
	SCOPED_BYTES struct bytes visible = { 0 };
	text_append_visible(&visible, text, strlen(text));
	if (visible.size)
		(void)fwrite(visible.data, 1, visible.size, out);
}
