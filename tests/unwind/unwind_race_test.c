// Walks stay right while other threads replace what they share, or unmap what they read.
#include "tests/unwind/shapes.h"
#include "tests/unwind/support.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum {
	WALKERS = 3,
	STACK_SIZE = 1 << 16,
};

static atomic_int running;
static caller shapes[COUNT_OF(shape_names)];

static void *walk_many(void *disagreements)
{
	for (size_t round = 0; round < rounds(20000); round++)
		shapes[round / 40 % COUNT_OF(shapes)](count_disagreement, disagreements);
	running--;
	return NULL;
}

static void forgetting_beside_running_walks_changes_no_result(void **state)
{
	(void)state;
	pthread_t threads[WALKERS];
	size_t disagreements[WALKERS] = { 0 };
	for (size_t i = 0; i < COUNT_OF(shapes); i++)
		shapes[i] = library_caller(library_open(shape_builds[i % 2]), shape_names[i]);
	running = WALKERS;
	for (size_t i = 0; i < WALKERS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, walk_many, &disagreements[i]),
				 0);

	while (running) {
		unwind_forget();
		(void)usleep(300);
	}

	for (size_t i = 0; i < WALKERS; i++) {
		assert_int_equal(pthread_join(threads[i], NULL), 0);
		assert_int_equal(disagreements[i], 0);
	}
}

static void *flicker(void *stack)
{
	for (int protection = 0; running; protection ^= PROT_READ)
		(void)mprotect(stack, STACK_SIZE, protection);
	return NULL;
}

static NOINLINE uintptr_t return_address(void)
{
	return (uintptr_t)__builtin_return_address(0);
}

static void a_stack_that_vanishes_under_a_walk_cuts_it(void **state)
{
	(void)state;
	uintptr_t *stack =
		mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_ptr_not_equal(stack, MAP_FAILED);
	uintptr_t pc = return_address(), frames[16];
	for (size_t i = 0; i < STACK_SIZE / sizeof(*stack); i++)
		stack[i] = pc;
	pthread_t thread;
	running = 1;
	assert_int_equal(pthread_create(&thread, NULL, flicker, stack), 0);

	size_t vanished = 0, present = 0;
	for (size_t round = 0; round < rounds(5000) || !vanished || !present; round++) {
		size_t count = unwind_blocked(-1, (uintptr_t)return_address, (uintptr_t)stack,
					      frames, COUNT_OF(frames));
		*(count == 2 && frames[1] == STACK_MARK_CUT ? &vanished : &present) += 1;
		assert_true(frames[1] == STACK_MARK_CUT || frames[1] == pc - 1);
	}

	running = 0;
	assert_int_equal(pthread_join(thread, NULL), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(forgetting_beside_running_walks_changes_no_result),
		cmocka_unit_test(a_stack_that_vanishes_under_a_walk_cuts_it),
	};
	return cmocka_run_group_tests(tests, start_unwinder, NULL);
}
