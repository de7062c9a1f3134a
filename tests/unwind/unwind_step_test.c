// A walk is right at every single instruction of code that is hard to unwind.
#include "tests/unwind/shapes.h"
#include "tests/unwind/support.h"

#include <dlfcn.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

static struct trace ours, theirs, first_ours, first_theirs;
static size_t steps, wrong, cut, beyond_libgcc;
static uintptr_t program_entry;

static void compare(const ucontext_t *context)
{
	ours.count = unwind_context(context, ours.frames, STACK_DEPTH_MAX);
	bool comparable = trace_reference(true, &theirs);
	bool is_cut = !trace_is_whole(&ours);
	bool is_wrong = comparable
				? !trace_equal(&ours, &theirs)
				: !is_cut && ours.count > 1 && trace_last(&ours) != program_entry;
	if ((is_wrong || is_cut) && !wrong && !cut) {
		first_ours = ours;
		first_theirs = theirs;
	}
	steps++;
	wrong += is_wrong;
	cut += is_cut;
	beyond_libgcc += !comparable && !is_cut;
}

// From one instruction to the next, the callers stay the same but for one call or return.
static void compare_with_last_step(const ucontext_t *context)
{
	theirs = ours;
	ours.count = unwind_context(context, ours.frames, STACK_DEPTH_MAX);
	size_t fewer = ours.count < theirs.count ? ours.count : theirs.count;
	bool follows = ours.count + theirs.count <= 2 * fewer + 1;
	for (size_t i = 1; i < fewer; i++)
		follows &= ours.frames[ours.count - i] == theirs.frames[theirs.count - i];
	wrong += steps++ && !follows;
	cut += !trace_is_whole(&ours);
}

static void assert_right_at_every_step(callback body, void *argument, size_t steps_min)
{
	steps = wrong = cut = beyond_libgcc = 0;
	assert_true(trace_reference(false, &theirs));
	program_entry = trace_last(&theirs);

	single_step(body, argument, compare);

	if (wrong || cut) {
		trace_print("ours", &first_ours);
		trace_print("libgcc", &first_theirs);
		fail_msg("of %zu steps, %zu are wrong and %zu cut", steps, wrong, cut);
	}
	assert_in_range(steps, steps_min, SIZE_MAX);
}

static void do_nothing(void *unused)
{
	(void)unused;
}

static void call_shape(void *shape)
{
	((caller)shape)(do_nothing, NULL);
}

static void prologues_and_epilogues_of_every_shape(void **state)
{
	(void)state;
	for (size_t build = 0; build < COUNT_OF(shape_builds); build++) {
		void *library = library_open(shape_builds[build]);
		for (size_t i = 0; i < COUNT_OF(shape_names); i++) {
			caller shape = library_caller(library, shape_names[i]);
			// libgcc crashes in the epilogue of that one.
			if (strcmp(shape_names[i], "realigned") != 0)
				assert_right_at_every_step(call_shape, shape, 50);
			steps = wrong = cut = 0;
			single_step(call_shape, shape, compare_with_last_step);
			assert_in_range(steps, 50, SIZE_MAX);
			assert_int_equal(wrong, 0);
			assert_int_equal(cut, 0);
		}
	}
}

static void use_libc(void *unused)
{
	(void)unused;
	char text[64];
	struct timespec now;
	jmp_buf back;
	(void)clock_gettime(CLOCK_MONOTONIC, &now);
	(void)snprintf(text, sizeof(text), "%f %ld", 1e10 / 3, now.tv_nsec);
	(void)strtod(text, NULL);
	if (!_setjmp(back))
		_longjmp(back, 1);
}

static void lazy_binding_plt_stubs_the_vdso_and_longjmp(void **state)
{
	(void)state;
	assert_right_at_every_step(use_libc, NULL, 2000);
}

static unsigned char *(*digests[3])(const void *data, size_t size, unsigned char *out);

static void use_openssl(void *unused)
{
	(void)unused;
	static unsigned char data[300], out[64];
	for (size_t i = 0; i < COUNT_OF(digests); i++)
		(void)digests[i](data, sizeof(data), out);
}

static void openssl_assembly(void **state)
{
	(void)state;
	void *library = dlopen("libcrypto.so.3", RTLD_NOW);
	if (!library) {
		print_message("libcrypto is not installed\n");
		skip();
	}
	digests[0] = dlsym(library, "SHA512");
	digests[1] = dlsym(library, "SHA384");
	digests[2] = dlsym(library, "MD5");
	use_openssl(NULL);
	assert_right_at_every_step(use_openssl, NULL, 5000);
}

static int end_at_once(void *unused)
{
	(void)unused;
	return 0;
}

// By this name it is glibc's own, not a sanitizer's.
__attribute__((returns_twice)) pid_t __vfork(void);

// Both children inherit the trap flag, and count their steps in our memory.
static void start_children(void *unused)
{
	(void)unused;
	static _Alignas(16) char stack[1 << 18];
	(void)clone(end_at_once, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
	(void)wait(NULL);
	if (__vfork() == 0)
		_exit(0);
	(void)wait(NULL);
}

static void both_sides_of_clone_and_vfork(void **state)
{
	(void)state;
	assert_right_at_every_step(start_children, NULL, 50);
	assert_in_range(beyond_libgcc, 6, SIZE_MAX);
}

static void walk_cold(void *unused)
{
	(void)unused;
	uintptr_t frames[3];
	(void)unwind_here(0, frames, COUNT_OF(frames));
}

static void a_walk_that_is_itself_interrupted_by_walks(void **state)
{
	(void)state;
	unwind_forget();
	assert_right_at_every_step(walk_cold, NULL, 200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(prologues_and_epilogues_of_every_shape),
		cmocka_unit_test(lazy_binding_plt_stubs_the_vdso_and_longjmp),
		cmocka_unit_test(openssl_assembly),
		cmocka_unit_test(both_sides_of_clone_and_vfork),
		cmocka_unit_test(a_walk_that_is_itself_interrupted_by_walks),
	};
	return cmocka_run_group_tests(tests, start_unwinder, NULL);
}
