// Reads the clock in a tight loop 30 frames deep, and sums the gaps that interruptions leave.
// Each line of input runs for that many milliseconds, and prints the nanoseconds lost.
// With the arguments HZ and "tick", "interrupt" or "signal" it runs under a bare sampling clock.
#include "common/clock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// Longer gaps are other processes' turns on the core.
enum {
	GAP_MIN_NS = 300,
	GAP_MAX_NS = 200000,
	DEPTH = 30
};

__attribute__((noinline)) static uint64_t lost_ns(int depth, uint64_t run_ns)
{
	if (depth) {
		volatile uint64_t kept = lost_ns(depth - 1, run_ns);
		return kept;
	}
	uint64_t lost = 0, last_ns = clock_now_ns();
	for (uint64_t end_ns = last_ns + run_ns, now_ns; last_ns < end_ns; last_ns = now_ns) {
		now_ns = clock_now_ns();
		if (now_ns - last_ns > GAP_MIN_NS && now_ns - last_ns < GAP_MAX_NS)
			lost += now_ns - last_ns;
	}
	return lost;
}

static void do_nothing(int number)
{
	(void)number;
}

// The kernel checks a CPU timer at each tick, so any shorter period gives one signal a tick.
static bool tick_clock_start(uint64_t hz)
{
	timer_t timer;
	struct timespec period = clock_timespec(NS_PER_S / hz / 2);
	return signal(SIGALRM, do_nothing) != SIG_ERR &&
	       timer_create(CLOCK_THREAD_CPUTIME_ID, NULL, &timer) == 0 &&
	       timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL) == 0;
}

static bool fast_clock_start(uint64_t hz, bool with_signal)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .size = PERF_ATTR_SIZE_VER0,
					      .config = PERF_COUNT_SW_TASK_CLOCK,
					      .sample_period = NS_PER_S / hz,
					      .exclude_kernel = true };
	int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
	return fd >= 0 && (!with_signal || (signal(SIGIO, do_nothing) != SIG_ERR &&
					    fcntl(fd, F_SETOWN, getpid()) == 0 &&
					    fcntl(fd, F_SETFL, O_ASYNC) == 0));
}

int main(int argc, char **argv)
{
	uint64_t hz = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
	if (hz && !(strcmp(argv[2], "tick") == 0
			    ? tick_clock_start(hz)
			    : fast_clock_start(hz, strcmp(argv[2], "signal") == 0))) {
		perror("the sampling clock");
		return 1;
	}
	(void)setvbuf(stdout, NULL, _IOLBF, 0);
	(void)puts("ready");
	for (char line[32]; fgets(line, sizeof(line), stdin);)
		printf("%" PRIu64 "\n", lost_ns(DEPTH, strtoull(line, NULL, 10) * NS_PER_MS));
	return 0;
}
