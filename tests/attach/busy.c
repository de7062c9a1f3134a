// Keeps threads busy on work that checks itself. Says "ready", answers each line with the count of
// wrong results, and exits with 42 at the end of its input. Argument: the number of threads.
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	ITEMS = 512,
	EXIT_STATUS = 42
};

static atomic_int wrong;

__attribute__((noinline)) static uint64_t squares_sum(void)
{
	volatile uint64_t *items = malloc(ITEMS * sizeof(*items));
	uint64_t sum = 0;
	for (uint64_t i = 0; items && i < ITEMS; i++)
		items[i] = i * i;
	for (uint64_t i = 0; items && i < ITEMS; i++)
		sum += items[i];
	free((void *)items);
	return sum;
}

static void *busy_work(void *unused)
{
	for (;;)
		wrong += squares_sum() != (ITEMS - 1) * ITEMS * (2 * ITEMS - 1) / 6;
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 0; i > 0; i--)
		if (pthread_create(&thread, NULL, busy_work, NULL) != 0)
			return 1;
	(void)setvbuf(stdout, NULL, _IOLBF, 0);
	(void)puts("ready");
	for (char line[64]; fgets(line, sizeof(line), stdin);)
		printf("wrong=%d\n", wrong);
	return ferror(stdin) ? 1 : EXIT_STATUS;
}
