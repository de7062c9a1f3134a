// The list of threads to sample.
#include "agent/guest/thread.h"
#include "agent/sampling/threads.h"
#include "common/futex.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void *(*thread_entry)(void *);
static atomic_uint released;
static atomic_int agent_tid;

// As when the scheduler has other work first.
static void *enter_late(void *argument)
{
	(void)usleep(20000);
	return thread_entry(argument);
}

int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			  void *(*entry)(void *), void *argument)
{
	thread_entry = entry;
	return __real_pthread_create(thread, attributes, enter_late, argument);
}

static void await_release(void)
{
	agent_tid = gettid();
	while (!atomic_load(&released))
		futex_wait(&released, 0, FUTEX_FOREVER);
}

static void a_thread_of_the_agent_that_has_yet_to_run_is_not_the_programs(void **state)
{
	(void)state;
	assert_int_equal(thread_start(THREAD_HOST, await_release), 0);

	const pid_t *tids;
	size_t count = threads_list(&tids, NULL);

	atomic_store(&released, 1);
	futex_wake(&released);
	assert_true(thread_await_end(THREAD_HOST, clock_now_ns() + 60 * NS_PER_S));
	assert_true(count > 0);
	for (size_t i = 0; i < count; i++)
		assert_int_not_equal(tids[i], agent_tid);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_of_the_agent_that_has_yet_to_run_is_not_the_programs),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
