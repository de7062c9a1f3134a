// Uses CPU time on awkward threads, then prints the microseconds that the process used.
// Argument: late, masked, raw-masked or brief.
#include "tests/cpu/burn.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *kind;

static void *worker(void *unused)
{
	sigset_t all;
	memset(&all, 0xff, sizeof(all));
	if (strcmp(kind, "masked") == 0)
		(void)pthread_sigmask(SIG_BLOCK, &all, NULL);
	if (strcmp(kind, "raw-masked") == 0)
		(void)syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof(uint64_t));
	burn_ms(strcmp(kind, "brief") == 0 ? 1 : 800);
	return unused;
}

int main(int argc, char **argv)
{
	kind = argv[argc - 1];
	uint64_t start_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
	for (int count = strcmp(kind, "brief") == 0 ? 700 : 1; count--;) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, worker, NULL) != 0 ||
		    pthread_join(thread, NULL) != 0)
			return 1;
	}
	printf("%" PRIu64 "\n", (clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns) / NS_PER_US);
	return 0;
}
