// Writes each event of every_type.h with known values: the simple ones here, the rest from C++.
#include "tests/events/every_type.h"

int main(void)
{
	static char long_text[5000];
	memset(long_text, 'x', sizeof(long_text) - 1);
	const struct profattach_guid id = {
		0x6f1c2a9e, 0x3b7d, 0x4e58, { 0x9a, 0x10, 0x5c, 0x2d, 0x8e, 0x7f, 0x4b, 0x31 }
	};

	PROFATTACH_EMIT(kinds_bare);
	kinds_integers(UINT8_MAX, UINT16_MAX, UINT32_MAX, UINT64_MAX, INT8_MIN, INT16_MIN,
		       INT32_MIN, INT64_MIN);
	PROFATTACH_EMIT(kinds_scalars, 1.5F, -2.25, true, false, (void *)0x123456789abc, id);
	kinds_texts("thé 🍵", u"thé 🍵", 1);
	kinds_texts(NULL, NULL, 2);
	kinds_texts(long_text, u"", 3);
	kinds_widest(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22,
		     23, 24, 25, 26, 27, 28, 29, 30, 31, 32);
	write_compound_types();
	return 0;
}
