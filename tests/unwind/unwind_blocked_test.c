// A blocked thread's callers are found from its program counter and stack pointer alone.
#include "common/clock.h"
#include "tests/unwind/shapes.h"
#include "tests/unwind/support.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>

static struct trace ours, theirs;
static sem_t traced;
static int memory_fd = -1;

struct sleeper {
	caller outer, inner;
	callback wait;
	long call; // The system call that `wait` makes.
	atomic_int tid;
	int pipe[2];
	pthread_mutex_t mutex;
};

static void wait_in_read(void *argument)
{
	struct sleeper *sleeper = argument;
	char byte;
	sleeper->tid = gettid();
	while (read(sleeper->pipe[0], &byte, 1) < 0)
		;
}

static void wait_for_mutex(void *argument)
{
	struct sleeper *sleeper = argument;
	sleeper->tid = gettid();
	(void)pthread_mutex_lock(&sleeper->mutex);
	(void)pthread_mutex_unlock(&sleeper->mutex);
}

static void enter_inner(void *argument)
{
	struct sleeper *sleeper = argument;
	sleeper->inner(sleeper->wait, sleeper);
}

static void *sleep_in_shapes(void *argument)
{
	struct sleeper *sleeper = argument;
	sleeper->outer(enter_inner, sleeper);
	return NULL;
}

static bool find_blocked(const struct sleeper *sleeper, uintptr_t *pc_out, uintptr_t *sp_out)
{
	char path[64], line[256], *at;
	(void)snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", sleeper->tid);
	SCOPED_FILE FILE *file = fopen(path, "r");
	if (!file || !fgets(line, sizeof(line), file) || strtol(line, &at, 10) != sleeper->call ||
	    at == line)
		return false;
	for (int argument = 0; argument < 6; argument++)
		(void)strtoul(at, &at, 16);
	*sp_out = strtoul(at, &at, 16);
	*pc_out = strtoul(at, &at, 16);
	return true;
}

static void take_reference(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)info;
	(void)context;
	(void)trace_reference(true, &theirs);
	(void)sem_post(&traced);
}

// Fills `ours` from outside, and then `theirs` by interrupting the thread.
static bool walk_agrees(struct sleeper *sleeper)
{
	pthread_t thread;
	uintptr_t pc = 0, sp = 0;
	// glibc would reuse the last thread's stack, with the records of its calls.
	static _Alignas(64) char stack[1 << 20];
	pthread_attr_t attributes;
	memset(stack, 0, sizeof(stack));
	if (pthread_attr_init(&attributes) != 0 ||
	    pthread_attr_setstack(&attributes, stack, sizeof(stack)) != 0 ||
	    pipe(sleeper->pipe) != 0 || pthread_mutex_lock(&sleeper->mutex) != 0 ||
	    pthread_create(&thread, &attributes, sleep_in_shapes, sleeper) != 0)
		return false;
	uint64_t deadline_ns = clock_now_ns() + 60 * NS_PER_S;
	while (!find_blocked(sleeper, &pc, &sp) && clock_now_ns() < deadline_ns)
		(void)usleep(100);

	ours.count = unwind_blocked(memory_fd, pc, sp, ours.frames, STACK_DEPTH_MAX);

	(void)pthread_kill(thread, SIGUSR1);
	(void)sem_wait(&traced);
	(void)pthread_mutex_unlock(&sleeper->mutex);
	(void)close(sleeper->pipe[1]);
	(void)pthread_join(thread, NULL);
	(void)close(sleeper->pipe[0]);
	(void)pthread_attr_destroy(&attributes);
	theirs.frames[0] = pc; // The kernel steps back to restart some calls.
	return trace_equal(&ours, &theirs);
}

static void callers_are_true_with_and_without_frame_pointers(void **state)
{
	(void)state;
	const size_t shapes = COUNT_OF(shape_names);
	for (size_t build = 0; build < COUNT_OF(shape_builds); build++) {
		void *library = library_open(shape_builds[build]);
		for (size_t i = 0; i < shapes * 4; i++) {
			bool in_read = i / shapes % 2;
			struct sleeper sleeper = {
				library_caller(library, shape_names[(i + 1 + i / shapes) % shapes]),
				library_caller(library, shape_names[i % shapes]),
				in_read ? wait_in_read : wait_for_mutex,
				in_read ? SYS_read : SYS_futex,
				.mutex = PTHREAD_MUTEX_INITIALIZER,
			};
			if (walk_agrees(&sleeper))
				continue;
			trace_print("ours", &ours);
			trace_print("libgcc", &theirs);
			fail_msg("%s of %s", shape_names[i % shapes], shape_builds[build]);
		}
	}
}

static void a_frame_of_unknown_size_under_two_calls_to_its_function_is_cut(void **state)
{
	(void)state;
	caller shape = library_caller(library_open("shapes"), "variable");
	struct sleeper sleeper = { shape, shape, wait_in_read, SYS_read };

	// It can be whole if this build of wait_in_read saves the frame pointer.
	if (walk_agrees(&sleeper))
		return;

	assert_int_equal(trace_last(&ours), STACK_MARK_CUT);
	assert_in_range(ours.count, 4, theirs.count);
	assert_memory_equal(ours.frames, theirs.frames, (ours.count - 1) * sizeof(uintptr_t));
}

static bool walk_with_copies_denied(void)
{
	caller shape = library_caller(library_open("shapes_fp"), "buffer");
	struct sleeper first = { shape, shape, wait_in_read, SYS_read }, second = first;
	if (!filter_system_call(SYS_process_vm_readv, false, SECCOMP_RET_ERRNO | EPERM) ||
	    walk_agrees(&first) || ours.count != 2 || trace_last(&ours) != STACK_MARK_CUT)
		return false;
	memory_fd = open("/proc/self/mem", O_RDONLY);
	return walk_agrees(&second);
}

static void where_process_vm_readv_is_denied_it_takes_a_descriptor(void **state)
{
	(void)state;
	assert_in_child(walk_with_copies_denied);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(callers_are_true_with_and_without_frame_pointers),
		cmocka_unit_test(a_frame_of_unknown_size_under_two_calls_to_its_function_is_cut),
		cmocka_unit_test(where_process_vm_readv_is_denied_it_takes_a_descriptor),
	};
	(void)sem_init(&traced, 0, 0);
	on_signal(SIGUSR1, 0, take_reference);
	return cmocka_run_group_tests(tests, start_unwinder, NULL);
}
