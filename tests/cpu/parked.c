// After a line of input, each of THREADS threads uses MS of CPU time where no sample sees it, and
// parks. The next line ends the process. Arguments: THREADS MS
#include "tests/cpu/burn.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_barrier_t barrier;
static uint64_t ms;

static void *worker(void *unused)
{
	(void)syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){ UINT64_MAX }, NULL,
		      sizeof(uint64_t));
	(void)pthread_barrier_wait(&barrier);
	burn_ms(ms);
	(void)pthread_barrier_wait(&barrier);
	(void)pause();
	return unused;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	unsigned count = (unsigned)strtoul(argv[1], NULL, 10);
	ms = strtoull(argv[2], NULL, 10);
	(void)pthread_barrier_init(&barrier, NULL, count + 1);
	for (pthread_t thread; count--;)
		if (pthread_create(&thread, NULL, worker, NULL) != 0)
			return 1;
	(void)setvbuf(stdout, NULL, _IOLBF, 0);
	(void)puts("ready");
	(void)getchar();
	(void)pthread_barrier_wait(&barrier);
	(void)pthread_barrier_wait(&barrier);
	(void)puts("parked");
	(void)getchar();
	return 0;
}
