// Times walks through 30 distinct functions without frame pointers, beside libunwind's. Prints
// the best of several rounds, in nanoseconds a walk, less the time of the calls themselves.
#include "agent/unwind/unwind.h"
#include "common/clock.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	DEPTH = 30,
	FUNCTIONS = 64,
	PATHS = 256,
	WALKS = 20000,
	ROUNDS = 25,
};

typedef size_t (*walker)(void);
typedef size_t (*link)(const uint8_t *path, walker walk);
static const link links[FUNCTIONS];

#define LINK(n)                                                                                    \
	static size_t link_##n(const uint8_t *path, walker walk)                                   \
	{                                                                                          \
		volatile char locals[8 + 0##n % 7 * 16];                                           \
		locals[0] = 0##n;                                                                  \
		size_t count = *path < FUNCTIONS ? links[*path](path + 1, walk) : walk();          \
		return count + locals[0] - 0##n;                                                   \
	}
#define NAME(n) link_##n,
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define ALL(X)                                                                                     \
	EIGHT(X, 0)                                                                                \
	EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4) EIGHT(X, 5) EIGHT(X, 6) EIGHT(X, 7)
ALL(LINK)
static const link links[FUNCTIONS] = { ALL(NAME) };

static uint8_t paths[PATHS][DEPTH];
static uintptr_t frames[128];

static size_t walk_nothing(void)
{
	return DEPTH;
}

static size_t walk_ours(void)
{
	size_t count = unwind_here(0, frames, 128);
	return frames[count - 1] < STACK_MARK_END ? 0 : count;
}

static size_t walk_libunwind(void)
{
	return (size_t)unw_backtrace((void **)frames, 128);
}

static double time_round(walker walk, size_t path_count)
{
	uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	for (size_t i = 0; i < WALKS; i++)
		if (link_00(paths[i & (path_count - 1)], walk) < DEPTH)
			abort();
	return (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / WALKS;
}

static void compare(const char *name, size_t path_count)
{
	const walker walkers[] = { walk_nothing, walk_ours, walk_libunwind };
	double best[] = { 1e9, 1e9, 1e9 };
	for (size_t round = 0; round < ROUNDS * 3; round++) {
		double time_ns = time_round(walkers[round % 3], path_count);
		if (time_ns < best[round % 3])
			best[round % 3] = time_ns;
	}
	printf("%s %.1f %.1f\n", name, best[1] - best[0], best[2] - best[0]);
}

int main(void)
{
	unsigned seed = 1;
	for (size_t path = 0; path < PATHS; path++) {
		size_t first = (size_t)rand_r(&seed), stride = (size_t)rand_r(&seed) | 1;
		for (size_t i = 0; i < DEPTH; i++)
			paths[path][i] =
				i < DEPTH - 1 ? (first + i * stride) % FUNCTIONS : FUNCTIONS;
	}
	if (!unwind_start())
		return 1;
	compare("repeated", 1);
	compare("changing", PATHS);
	return 0;
}
