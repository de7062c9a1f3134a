// Feeds the parsers of option values, and the escaping of text.
#include "common/guid.h"
#include "trigger/base/parse.h"
#include "trigger/base/text.h"

#include <unistr.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED_FREE char *text = strndup((const char *)data, size);
	struct profattach_error err;
	uint64_t value;
	(void)parse_duration("", text, &value, &err);
	(void)parse_size("", text, &value, &err);
	if (parse_count("", text, 5, 500, &value, &err) && (value < 5 || value > 500))
		abort();

	struct guid guid, again;
	char spelt[GUID_TEXT_SIZE];
	if (guid_parse(text, &guid)) {
		guid_format(&guid, spelt);
		if (!guid_parse(spelt, &again) || !guid_equal(&guid, &again))
			abort();
	}

	SCOPED_BYTES struct bytes visible = { 0 };
	text_append_visible(&visible, (const char *)data, size);
	if (visible.size &&
	    (u8_check(visible.data, visible.size) || memchr(visible.data, 27, visible.size)))
		abort();
	return 0;
}
