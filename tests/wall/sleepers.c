// Starts threads that sleep, and ends with its input. Argument: how many; negative also makes the
// process not dumpable.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *sleeper(void *unused)
{
	(void)pause();
	abort(); // Nothing may wake it.
	return unused;
}

int main(int argc, char **argv)
{
	long count = strtol(argv[argc - 1], NULL, 10);
	pthread_attr_t small;
	(void)pthread_attr_init(&small);
	(void)pthread_attr_setstacksize(&small, 128 << 10);
	for (long i = labs(count); i > 0; i--)
		if (pthread_create(&(pthread_t){ 0 }, &small, sleeper, NULL) != 0)
			return 1;
	if (count < 0)
		(void)prctl(PR_SET_DUMPABLE, 0);
	(void)puts("ready");
	(void)fflush(stdout);
	while (getchar() != EOF)
		;
	return 0;
}
