// Converts GUIDs between text and Microsoft byte order.
#include "common/guid.h"

#include <string.h>

// The first three groups are little-endian numbers; the rest are bytes in reading order.
static const uint8_t byte_of_pair[16] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
static const char blanks[] = " \t\r\n";

static bool dash_precedes(int pair)
{
	return pair == 4 || pair == 6 || pair == 8 || pair == 10;
}

static int hex_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	int lower = digit | 0x20;
	return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

bool guid_parse(const char *text, struct guid *guid_out)
{
	text += strspn(text, blanks);
	int closer = *text == '{' ? '}' : *text == '(' ? ')' : 0;
	text += closer != 0;
	struct guid guid;
	for (int pair = 0; pair < 16; pair++, text += 2) {
		text += dash_precedes(pair) && *text == '-';
		int high = hex_value(text[0]);
		int low = high < 0 ? -1 : hex_value(text[1]);
		if (low < 0)
			return false;
		guid.bytes[byte_of_pair[pair]] = (uint8_t)(high << 4 | low);
	}
	if (closer && *text++ != closer)
		return false;
	if (text[strspn(text, blanks)])
		return false;
	*guid_out = guid;
	return true;
}

void guid_format(const struct guid *guid, char text_out[GUID_TEXT_SIZE])
{
	static const char digits[] = "0123456789abcdef";
	for (int pair = 0; pair < 16; pair++) {
		if (dash_precedes(pair))
			*text_out++ = '-';
		uint8_t byte = guid->bytes[byte_of_pair[pair]];
		*text_out++ = digits[byte >> 4];
		*text_out++ = digits[byte & 15];
	}
	*text_out = '\0';
}

bool guid_is_zero(const struct guid *guid)
{
	return guid_equal(guid, &(struct guid){ 0 });
}

bool guid_equal(const struct guid *a, const struct guid *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}
