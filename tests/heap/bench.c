// Prints the nanoseconds of one malloc and free, 30 frames deep: the median of several rounds.
#include "common/clock.h"
#include "tests/heap/ledger.h"

enum {
	FRAMES = 30,
	FRAMES_ABOVE = 4, // main and what calls it.
	ROUNDS = 21,
	HELD = 64
};

static long pairs;

PART void churn(void)
{
	static void *volatile held[HELD];
	for (long i = 0; i < pairs; i++) {
		free(held[i % HELD]);
		held[i % HELD] = malloc(16 + i % 16 * 16);
	}
}

PART void descend(int depth) // NOLINT(misc-no-recursion)
{
	if (depth > 1)
		descend(depth - 1);
	else
		churn();
	__asm__ volatile("");
}

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
	pairs = argc > 1 ? strtol(argv[1], NULL, 10) / ROUNDS : 1;
	double times[ROUNDS];
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start_ns = clock_now_ns();
		descend(FRAMES - FRAMES_ABOVE - 1);
		times[round] = (double)(clock_now_ns() - start_ns) / (double)pairs;
	}
	qsort(times, ROUNDS, sizeof(*times), ascending);
	printf("pair_ns %f\n", times[ROUNDS / 2]);
}
