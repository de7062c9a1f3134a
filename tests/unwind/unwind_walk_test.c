// Walks of sound stacks agree with libgcc's, and keep their promises to the caller.
#include "tests/unwind/shapes.h"
#include "tests/unwind/support.h"

#include <linux/seccomp.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>

static struct trace trace, other;
static size_t disagreements;

static NOINLINE void recurse(int depth, callback inner, void *argument)
{
	if (depth)
		recurse(depth - 1, inner, argument);
	else
		inner(argument);
	KEEP_FRAME();
}

static void a_walk_before_the_start_is_cut(void **state)
{
	trace_here(&trace);

	assert_int_equal(trace.count, 1);
	assert_int_equal(trace.frames[0], STACK_MARK_CUT);
	assert_int_equal(start_unwinder(state), 0);
}

static caller shapes[COUNT_OF(shape_builds) * COUNT_OF(shape_names)];

// Each byte of the path picks a shape.
static void follow_path(void *argument)
{
	uint64_t path = (uintptr_t)argument;
	if (path)
		shapes[(path & 0xff) % COUNT_OF(shapes)](follow_path, (void *)(path >> 8));
	else
		count_disagreement(&disagreements);
}

static void every_mix_of_frames_agrees_with_libgcc_however_often_it_repeats(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(shapes); i++)
		shapes[i] = library_caller(library_open(shape_builds[i % COUNT_OF(shape_builds)]),
					   shape_names[i / COUNT_OF(shape_builds)]);
	uint64_t seed = 1;

	for (size_t round = 0; round < rounds(300); round++) {
		uint64_t path = random_next(&seed) >> 16;
		for (int repeat = 0; repeat < 20; repeat++)
			follow_path((void *)path);
		// The same depth and the same innermost frames, under other callers.
		follow_path((void *)(path >> 16 << 16 | (path & 0xff) << 8 | (path >> 8 & 0xff)));
	}

	assert_int_equal(disagreements, 0);
}

static void *recurse_deeply(void *unused)
{
	for (int repeat = 0; repeat < 40; repeat++)
		recurse(1000, count_disagreement, &disagreements);
	return unused;
}

static void deep_recursion_is_whole_on_any_thread(void **state)
{
	(void)state;
	pthread_t thread;

	recurse_deeply(NULL);
	assert_int_equal(pthread_create(&thread, NULL, recurse_deeply, NULL), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);

	assert_int_equal(disagreements, 0);
}

static NOINLINE void try_every_skip_and_capacity(void *unused)
{
	(void)unused;
	trace.count = unwind_here(1, trace.frames, STACK_DEPTH_MAX);
	for (size_t skipped = 0; skipped < trace.count; skipped++) {
		for (size_t capacity = 2; capacity < trace.count + 2; capacity++) {
			other.frames[capacity] = 0;
			size_t count = unwind_here(1 + skipped, other.frames, capacity);
			size_t left = trace.count - skipped, kept = left;
			assert_int_equal(count, left < capacity ? left : capacity);
			if (left > capacity)
				assert_int_equal(other.frames[kept = capacity - 1],
						 STACK_MARK_TOO_DEEP);
			assert_memory_equal(other.frames, trace.frames + skipped,
					    kept * sizeof(uintptr_t));
			assert_int_equal(other.frames[capacity], 0);
		}
	}
}

static void skip_and_capacity_select_a_slice_and_mark_what_is_too_deep(void **state)
{
	(void)state;
	recurse(10, try_every_skip_and_capacity, NULL);
}

static void check_in_handler(int number, siginfo_t *info, void *context)
{
	(void)info;
	if (number == SIGUSR1)
		(void)raise(SIGUSR2);
	count_disagreement(&disagreements);
	trace.count = unwind_context(context, trace.frames, STACK_DEPTH_MAX);
	disagreements += !trace_reference(true, &other) || !trace_equal(&trace, &other);
}

static void nested_signal_frames_are_crossed_on_either_stack(void **state)
{
	(void)state;
	static char alternate[1 << 17];
	stack_t stack = { .ss_sp = alternate, .ss_size = sizeof(alternate) }, before;
	assert_int_equal(sigaltstack(&stack, &before), 0);

	for (int choice = 0; choice < 8; choice++) {
		on_signal(SIGUSR1, choice & 1 ? SA_ONSTACK : 0, check_in_handler);
		on_signal(SIGUSR2, choice & 2 ? SA_ONSTACK : 0, check_in_handler);
		assert_int_equal(raise(SIGUSR1), 0);
	}

	assert_int_equal(sigaltstack(&before, NULL), 0);
	assert_int_equal(disagreements, 0);
}

// Apart from the loop, so that each round walks through the same addresses.
static NOINLINE bool begin_round(int round)
{
	if (round == 100)
		(void)syscall(SYS_exit_group, !trace_is_whole(&trace));
	return round != 20 || filter_system_call(SYS_exit_group, true, SECCOMP_RET_KILL_PROCESS);
}

static void *walk_warm_without_system_calls(void *unused)
{
	for (volatile int round = 0; begin_round(round); round++)
		for (size_t i = 0; i < COUNT_OF(shapes); i++)
			shapes[i](trace_here, &trace);
	return unused;
}

static bool warm_on_main_thread(void)
{
	return walk_warm_without_system_calls(NULL);
}

static bool warm_on_another_thread(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, walk_warm_without_system_calls, NULL) == 0)
		(void)pthread_join(thread, NULL);
	return false;
}

static void a_warm_walk_makes_no_system_call(void **state)
{
	(void)state;
	assert_in_child(warm_on_main_thread);
	assert_in_child(warm_on_another_thread);
}

static bool walk_with_copies_denied(void)
{
	if (!filter_system_call(SYS_process_vm_readv, false, SECCOMP_RET_ERRNO | EPERM))
		return false;
	errno = EDOM;
	trace_here(&trace);
	bool kept_errno = errno == EDOM;
	for (size_t i = 0; i < COUNT_OF(shapes); i++)
		shapes[i](count_disagreement, &disagreements);
	return kept_errno && disagreements == 0;
}

static void walks_work_and_keep_errno_where_process_vm_readv_is_denied(void **state)
{
	(void)state;
	assert_in_child(walk_with_copies_denied);
}

static void *walk_after_main_thread(void *main_thread)
{
	(void)pthread_join((pthread_t)main_thread, NULL);
	count_disagreement(&disagreements);
	_exit(disagreements != 0);
}

static bool end_main_thread(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, walk_after_main_thread, (void *)pthread_self()) == 0)
		(void)syscall(SYS_exit, 1);
	return false;
}

static void walks_work_after_the_main_thread_has_ended(void **state)
{
	(void)state;
	assert_in_child(end_main_thread);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_walk_before_the_start_is_cut),
		cmocka_unit_test(every_mix_of_frames_agrees_with_libgcc_however_often_it_repeats),
		cmocka_unit_test(deep_recursion_is_whole_on_any_thread),
		cmocka_unit_test(skip_and_capacity_select_a_slice_and_mark_what_is_too_deep),
		cmocka_unit_test(nested_signal_frames_are_crossed_on_either_stack),
		cmocka_unit_test(a_warm_walk_makes_no_system_call),
		cmocka_unit_test(walks_work_and_keep_errno_where_process_vm_readv_is_denied),
		cmocka_unit_test(walks_work_after_the_main_thread_has_ended),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
