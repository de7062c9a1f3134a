// Spends known CPU time in three functions: with a long idle gap, and one of them in a child.
#include "common/clock.h"

#include <profattach/events.h>
#include <sys/wait.h>
#include <unistd.h>

PROFATTACH_PROVIDER(parts, "Acme-Parts");
PROFATTACH_EVENT(parts, midway, 1, PROFATTACH_INFO, 0x1, (str, what), (i32, number));

// A macro, as an inlined function would be a frame of its own. The step keeps the copies apart.
#define BURN(ms, step)                                                                             \
	for (uint64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + (ms)*NS_PER_MS;            \
	     clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)                                     \
		for (volatile int i = 0; i < 1000000; i += (step)) {                               \
		}

__attribute__((noinline)) void before_the_gap(void)
{
	BURN(100, 1);
}

__attribute__((noinline)) void after_the_gap(void)
{
	BURN(300, 2);
}

__attribute__((noinline)) void in_the_child(void)
{
	BURN(200, 3);
}

int main(void)
{
	before_the_gap();
	parts_midway("thé", -7);
	(void)usleep(500 * 1000);
	after_the_gap();
	if (fork() == 0) {
		(void)usleep(300 * 1000);
		in_the_child();
	}
	(void)wait(NULL);
	return 0;
}
