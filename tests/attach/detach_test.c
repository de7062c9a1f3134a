// Attaches and detaches a sampling profiler in this process, with the agent's real threads.
#include "agent/guest/private.h"
#include "agent/guest/thread.h"
#include "agent/host/host.h"
#include "agent/host/orders.h"
#include "agent/sampling/state.h"
#include "agent/server/listener.h"
#include "common/futex.h"
#include "common/scope.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum {
	WORKERS = 3,
	CYCLES = 60
};
#define DEADLINE_NS (60 * NS_PER_S)

static atomic_bool finished;
static atomic_size_t masked;
static char log_path[] = "/tmp/profattach-test-XXXXXX";

// ThreadSanitizer does not know of the sampler's handler, so that must never interrupt its runtime.
__attribute__((no_sanitize("thread"))) static void samples_mask(int how)
{
	(void)syscall(SYS_rt_sigprocmask, how, &(uint64_t){ UINT64_C(1) << (TIMER_SIGNAL - 1) },
		      NULL, sizeof(uint64_t));
}

__attribute__((no_sanitize("thread"))) static void samples_take(void)
{
	samples_mask(SIG_UNBLOCK);
	samples_mask(SIG_BLOCK);
}

static void *spin(void *unused)
{
	samples_mask(SIG_BLOCK);
	masked++;
	while (!finished) {
		for (volatile int i = 0; i < 1000; i++)
			;
		samples_take();
	}
	return unused;
}

static void *observe(void *unused)
{
	samples_mask(SIG_BLOCK);
	masked++;
	SCOPED_FILE FILE *nowhere = fopen("/dev/null", "w");
	while (!finished) {
		host_describe(nowhere);
		(void)host_is_idle();
		(void)usleep(100);
	}
	return unused;
}

static void copy_make(void *context)
{
	struct order *order = context;
	(void)library_copy_make(PROBE_PATH, -1, &order->copy, &order->outcome);
}

static void copy_release(void *copy)
{
	library_copy_release(copy);
}

static uint32_t order_run(struct order *order)
{
	order->job.deadline_ns = clock_now_ns() + DEADLINE_NS;
	assert_true(worker_submit(&order->job));
	while (!order->job.done)
		futex_wait(&order->job.done, 0, order->job.deadline_ns);
	return order->outcome.result;
}

static void attach(const char *words)
{
	struct {
		struct attach_request fixed;
		char data[128];
	} request = { .fixed = { .path = PROBE_PATH, .data_offset = sizeof(request.fixed) } };
	request.fixed.data_size =
		(uint32_t)snprintf(request.data, sizeof(request.data), "%s %s", log_path, words);
	struct order order = { .job.run = order_attach, .attach = &request.fixed };
	for (uint64_t end_ns = clock_now_ns() + DEADLINE_NS; !private_call(copy_make, &order);)
		assert_true(clock_now_ns() < end_ns);
	assert_int_equal(order_run(&order), HR_OK);
	assert_true(private_call(copy_release, &order.copy));
}

static void no_thread_is_inside_a_profiler_when_it_is_detached(void **state)
{
	(void)state;
	SCOPED_FILE FILE *log = fdopen(mkstemp(log_path), "r");
	pthread_t threads[WORKERS + 1];
	worker_open();
	listener_prepare(false, NULL);
	assert_int_equal(thread_start(THREAD_HOST, host_run), 0);
	assert_int_equal(thread_start(THREAD_LISTENER, listener_run), 0);
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, i ? spin : observe, NULL), 0);

	samples_mask(SIG_BLOCK);
	while (masked < COUNT_OF(threads))
		(void)usleep(100);

	for (int cycle = 0; cycle < CYCLES; cycle++) {
		attach(cycle % 2 ? "sample leave" : "sample");
		(void)usleep(10000);
		assert_int_equal(order_run(&(struct order){ .job.run = order_detach, .name = "" }),
				 HR_OK);
		assert_true(host_is_idle());
	}

	// As when a detach overtakes the start of a recording.
	assert_int_equal(order_run(&(struct order){ .job.run = order_record, .recording = 7 }),
			 HR_NOT_FOUND);

	finished = true;
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		assert_int_equal(pthread_join(threads[i], NULL), 0);
	worker_stop();
	assert_true(thread_await_end(THREAD_HOST, clock_now_ns() + DEADLINE_NS));
	listener_stop();
	assert_true(thread_await_end(THREAD_LISTENER, clock_now_ns() + DEADLINE_NS));
	int clean = 0;
	for (char line[128]; fgets(line, sizeof(line), log);)
		clean += strcmp(line, "detach\n") == 0;
	(void)unlink(log_path);
	assert_int_equal(clean, CYCLES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_thread_is_inside_a_profiler_when_it_is_detached),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
