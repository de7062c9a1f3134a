// The C++ half of every_type.c.
#include "tests/events/every_type.h"

void write_compound_types()
{
	const unsigned char data[] = { 0, 1, 254, 255 };
	const uint32_t numbers[] = { 7, 8, 4000000000 };
	const bool flags[] = { true, false };
	const char16_t *words[] = { u"one", u"two" };
	kinds_arrays(data, 4, numbers, 3, flags, 2, words, 2, 4);
	PROFATTACH_EMIT(kinds_arrays, nullptr, 9, nullptr, 9, flags, 0, nullptr, 0, 5);

	const point points[] = { { 1, 0.5 }, { -2, 4 } };
	kinds_structs({ 3, 1.25 }, points, 2, 6);

	const route routes[] = { { "out", points, 2, false }, { "home", nullptr, 0, true } };
	const char *names[] = { "a", nullptr, "ccc" };
	kinds_nested(routes, 2, names, 3, 7);
}
