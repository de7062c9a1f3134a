// A library that is built under several colours, with the same layout and different names.
#include <stdint.h>

#ifndef COLOUR
#define COLOUR plain
#endif
#define JOIN(a, b) a##_##b
#define EXPAND_AND_JOIN(a, b) JOIN(a, b)
#define NAMED(what) EXPAND_AND_JOIN(COLOUR, what)

static volatile uint64_t sink;

static inline __attribute__((always_inline)) void NAMED(inlined)(uint64_t value)
{
	sink = sink * 31 + value;
}

__attribute__((noinline)) static void NAMED(hidden)(uint64_t rounds)
{
	for (uint64_t i = 0; i < rounds; i++)
		NAMED(inlined)(i);
}

__attribute__((noinline)) void NAMED(exported)(uint64_t rounds)
{
	NAMED(hidden)(rounds);
	sink++;
}

void (*const plugin_functions[])(uint64_t) = { NAMED(exported), NAMED(hidden) };
