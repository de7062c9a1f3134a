// Times an event of two integers: ours, or with BENCH_LTTNG, LTTng-UST's.
//
// Each line of input is "KIND THREADS EVENTS DEPTH", for that many events on each thread, written
// from under DEPTH frames. The answer is the writers' CPU time and the wall time, in ns an event.
#include "common/clock.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef BENCH_LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tests/events/bench_lttng.h"
#define bench_plain(a, b) lttng_ust_tracepoint(bench, plain, a, b)
#define bench_stack bench_plain
#define bench_lossless bench_plain
#define bench_plain_enabled() lttng_ust_tracepoint_enabled(bench, plain)
#else
#include <profattach/events.h>
PROFATTACH_PROVIDER(bench, "Bench");
PROFATTACH_EVENT(bench, plain, 1, PROFATTACH_INFO, 0, (u64, a), (u64, b));
PROFATTACH_EVENT_WITH(bench, stack, 2, 0, 0, PROFATTACH_EVENT_STACK, PROFATTACH_INFO, 0, (u64, a),
		      (u64, b));
PROFATTACH_EVENT_WITH(bench, lossless, 3, 0, 0, PROFATTACH_EVENT_LOSSLESS, PROFATTACH_INFO, 0,
		      (u64, a), (u64, b));
#endif

enum {
	THREADS_MAX = 64
};

#define LOOP(kind)                                                                                 \
	__attribute__((noinline, aligned(64))) static void loop_##kind(uint64_t count)             \
	{                                                                                          \
		for (uint64_t i = 0; i < count; i++)                                               \
			bench_##kind(i, count);                                                    \
	}

// clang-format off
LOOP(plain)
LOOP(stack)
LOOP(lossless)
// clang-format on

static struct {
	void (*loop)(uint64_t count);
	uint64_t count, depth;
	_Atomic uint64_t cpu_ns;
} job;

__attribute__((noinline)) static void descend(uint64_t depth)
{
	if (depth)
		descend(depth - 1);
	else
		job.loop(job.count);
	__asm__ volatile(""); // Keeps the frame.
}

static void *work(void *unused)
{
	uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	descend(job.depth);
	job.cpu_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	return unused;
}

int main(void)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (char line[100]; fgets(line, sizeof(line), stdin);) {
		char *rest = line, *kind = strsep(&rest, " \n");
		if (strcmp(kind, "enabled") == 0) {
			printf("%d\n", bench_plain_enabled() ? 1 : 0);
			continue;
		}
		job.loop = strcmp(kind, "stack") == 0	   ? loop_stack
			   : strcmp(kind, "lossless") == 0 ? loop_lossless
							   : loop_plain;
		uint64_t count = strtoull(rest, &rest, 10);
		job.count = strtoull(rest, &rest, 10);
		job.depth = strtoull(rest, &rest, 10);
		job.cpu_ns = 0;
		pthread_t threads[THREADS_MAX];
		uint64_t start_ns = clock_now_ns();
		for (uint64_t i = 0; i < count; i++)
			if (i == THREADS_MAX || pthread_create(&threads[i], NULL, work, NULL))
				return 1;
		for (uint64_t i = 0; i < count; i++)
			pthread_join(threads[i], NULL);
		double events = (double)(count * job.count);
		printf("%f %f\n", (double)job.cpu_ns / events,
		       (double)(clock_now_ns() - start_ns) / events);
	}
	return 0;
}
