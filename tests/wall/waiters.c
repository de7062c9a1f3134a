// Threads that wait in five ways, never retrying, and one that runs. After a line of input each
// waits once in `first_phase` and once in `second_phase`; then their own timings are printed as
// JSON.
#include "common/clock.h"
#include "tests/cpu/burn.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#define NOT_INLINED __attribute__((noinline)) static

enum {
	FIRST_MS = 1600,
	SECOND_MS = 1100,
	TAIL_CPU_MS = 40
};

static pthread_mutex_t mutexes[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t start;
static int epoll_fd, pipe_fds[2];
static atomic_int disturbed;
static uint64_t longest_tail_ns;

NOT_INLINED void in_epoll(int ms)
{
	disturbed += epoll_wait(epoll_fd, &(struct epoll_event){ 0 }, 1, ms) != 0;
}

NOT_INLINED void in_poll(int ms)
{
	disturbed += poll(NULL, 0, ms) != 0;
}

NOT_INLINED void in_sleep(int ms)
{
	struct timespec span = clock_timespec((uint64_t)ms * NS_PER_MS);
	disturbed += nanosleep(&span, NULL) != 0;
}

NOT_INLINED void in_read(int ms)
{
	disturbed += read(pipe_fds[0], &ms, 1) != 1;
}

NOT_INLINED void in_mutex(int ms)
{
	disturbed += pthread_mutex_lock(&mutexes[ms == SECOND_MS]) != 0;
}

// Its tail is sure to be sampled, so at most that much of its time goes to a later sample.
NOT_INLINED void in_loop(int ms)
{
	for (uint64_t end_ns = clock_now_ns() + (uint64_t)ms * NS_PER_MS; clock_now_ns() < end_ns;)
		for (volatile int i = 0; i < 10000; i++)
			;
	uint64_t start_ns = clock_now_ns();
	burn_ms(TAIL_CPU_MS);
	uint64_t tail_ns = clock_now_ns() - start_ns;
	if (tail_ns > longest_tail_ns)
		longest_tail_ns = tail_ns;
}

static struct waiter {
	const char *name;
	void (*wait)(int ms);
	uint64_t first_ns, second_ns;
} waiters[] = { { "in_epoll", in_epoll }, { "in_poll", in_poll },   { "in_sleep", in_sleep },
		{ "in_read", in_read },	  { "in_mutex", in_mutex }, { "in_loop", in_loop } };

enum {
	WAITERS = sizeof(waiters) / sizeof(*waiters)
};

NOT_INLINED void first_phase(struct waiter *waiter)
{
	uint64_t start_ns = clock_now_ns();
	waiter->wait(FIRST_MS);
	waiter->first_ns = clock_now_ns() - start_ns;
}

NOT_INLINED void second_phase(struct waiter *waiter)
{
	uint64_t start_ns = clock_now_ns();
	waiter->wait(SECOND_MS);
	waiter->second_ns = clock_now_ns() - start_ns;
}

static void *waiter_main(void *waiter)
{
	(void)pthread_barrier_wait(&start);
	first_phase(waiter);
	second_phase(waiter);
	return NULL;
}

int main(void)
{
	pthread_t threads[WAITERS];
	char line[8];
	epoll_fd = epoll_create1(0);
	if (pipe(pipe_fds) < 0 || pthread_barrier_init(&start, NULL, WAITERS + 1) != 0)
		return 1;
	for (int i = 0; i < WAITERS; i++)
		(void)pthread_create(&threads[i], NULL, waiter_main, &waiters[i]);
	for (int phase = 0; phase < 2; phase++)
		(void)pthread_mutex_lock(&mutexes[phase]);
	(void)setvbuf(stdout, NULL, _IOLBF, 0);
	(void)puts("ready");
	(void)!fgets(line, sizeof(line), stdin);
	(void)pthread_barrier_wait(&start);
	for (int phase = 0; phase < 2; phase++) {
		(void)usleep((phase ? SECOND_MS : FIRST_MS) * 1000);
		(void)pthread_mutex_unlock(&mutexes[phase]);
		disturbed += write(pipe_fds[1], "x", 1) != 1;
	}
	for (int i = 0; i < WAITERS; i++) {
		(void)pthread_join(threads[i], NULL);
		printf("%s\"%s\": [%" PRIu64 ", %" PRIu64 "], ", i ? "" : "{", waiters[i].name,
		       waiters[i].first_ns / NS_PER_US, waiters[i].second_ns / NS_PER_US);
	}
	printf("\"tail\": %" PRIu64 ", \"disturbed\": %d}\n", longest_tail_ns / NS_PER_US,
	       disturbed);
	return 0;
}
