// Without sound unwind data, a walk follows frame pointers that check out, and else is cut.
#include "tests/unwind/support.h"

#include <linux/seccomp.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
	PAGE = 4096,
	STACK_SIZE = 64 * PAGE,
};

extern const char bare_code_start[], bare_code_end[];
void bare_with_frame(callback inner, void *argument);
void bare_without_frame(callback inner, void *argument);
void bare_with_junk_fp(callback inner, void *argument, uintptr_t fp);
void bare_stub(callback inner, void *argument);
void bare_signal_return(void);
void wrong_about_push(callback inner, void *argument, uintptr_t return_address);
void wrong_about_fp(callback inner, void *argument, uintptr_t fp);
void sound_with_frame(callback inner, void *argument, caller next);

static struct trace trace, reference;

static void *map(void *address, size_t size, int protection)
{
	void *memory = mmap(address, size, protection,
			    MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
	assert_ptr_not_equal(memory, MAP_FAILED);
	return memory;
}

static void assert_cut_after(size_t frames)
{
	assert_int_equal(trace_last(&trace), STACK_MARK_CUT);
	assert_int_equal(trace.count, frames + 1);
}

static void junk_pointers_and_wrong_unwind_data_cut_the_stack_without_inventing_frames(void **state)
{
	(void)state;
	static uintptr_t loop[2] = { (uintptr_t)loop, (uintptr_t)bare_with_frame + 1 };
	uintptr_t forbidden = (uintptr_t)map(NULL, PAGE, PROT_NONE);
	uintptr_t junk[] = { 0,
			     1,
			     8,
			     -8,
			     -16,
			     UINT64_C(1) << 47,
			     UINT64_C(1) << 63,
			     forbidden,
			     (uintptr_t)loop,
			     (uintptr_t)trace_here + 1,
			     (uintptr_t)__builtin_frame_address(0) + 3,
			     (uintptr_t)__builtin_frame_address(0) + (1 << 24) };

	for (size_t i = 0; i < COUNT_OF(junk) * 40; i++) {
		bare_with_junk_fp(trace_here, &trace, junk[i % COUNT_OF(junk)]);
		assert_cut_after(1);
		wrong_about_push(trace_here, &trace, junk[i % COUNT_OF(junk)]);
		assert_cut_after(1);
		wrong_about_fp(trace_here, &trace, junk[i % COUNT_OF(junk)]);
		assert_cut_after(1);
	}
}

static void a_frame_pointer_that_belongs_to_the_caller_is_not_followed(void **state)
{
	(void)state;
	sound_with_frame(trace_here, &trace, bare_without_frame);
	assert_cut_after(1);
}

static uintptr_t code_start, code_size;
static size_t steps_inside, steps_wrong;

// Above the generated frames must be sound_with_frame, this file's caller, and its callers.
static void check_generated_step(const ucontext_t *context)
{
	trace.count = unwind_context(context, trace.frames, STACK_DEPTH_MAX);
	size_t inside = 0;
	while (trace.frames[inside] - code_start < code_size)
		inside++;
	if (!inside)
		return;
	// The code's three functions lie in the order in which they call each other.
	uintptr_t offset = trace.frames[0] - code_start;
	size_t expected = offset < 15 ? 1 : offset < code_size - 3 ? 2 : 3;
	steps_inside++;
	steps_wrong += inside != expected || !trace_is_whole(&trace) ||
		       trace.frames[inside] - (uintptr_t)sound_with_frame > 8;
}

static void do_nothing(void *unused)
{
	(void)unused;
}

static void call_generated(void *code)
{
	sound_with_frame(do_nothing, NULL, (caller)code);
}

static void code_without_unwind_data_is_crossed_at_every_instruction(void **state)
{
	(void)state;
	code_size = (uintptr_t)(bare_code_end - bare_code_start);
	void *generated = map(NULL, PAGE, PROT_READ | PROT_WRITE);
	memcpy(generated, bare_code_start, code_size);
	assert_int_equal(mprotect(generated, PAGE, PROT_READ | PROT_EXEC), 0);
	const void *copies[] = { bare_code_start, generated };

	for (size_t i = 0; i < COUNT_OF(copies); i++) {
		code_start = (uintptr_t)copies[i];
		single_step(call_generated, (void *)copies[i], check_generated_step);
	}

	code_start = (uintptr_t)bare_stub;
	code_size = 6;
	single_step(call_generated, bare_stub, check_generated_step);

	assert_int_equal(steps_inside, 2 * 18 + 1);
	assert_int_equal(steps_wrong, 0);
}

static void walk_in_handler(int number)
{
	(void)number;
	trace_here(&trace);
	KEEP_FRAME();
}

static void a_signal_return_without_unwind_data_is_crossed(void **state)
{
	(void)state;
	struct {
		void (*handler)(int);
		unsigned long flags;
		void (*restorer)(void);
		uint64_t mask;
	} action = { walk_in_handler, 0x04000000 /* SA_RESTORER */, bare_signal_return };
	assert_int_equal(syscall(SYS_rt_sigaction, SIGUSR1, &action, NULL, sizeof(action.mask)), 0);

	assert_int_equal(raise(SIGUSR1), 0);

	assert_true(trace_reference(false, &reference));
	assert_int_equal(trace.frames[1], (uintptr_t)bare_signal_return);
	assert_int_equal(trace_last(&trace), trace_last(&reference));
}

static uintptr_t hole;

static void coroutine_body(void)
{
	if (hole)
		wrong_about_fp(trace_here, &trace, hole);
	else
		trace_here(&trace);
	KEEP_FRAME();
}

static void run_coroutine(void *stack, size_t size)
{
	static ucontext_t coroutine, back;
	(void)getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
	coroutine.uc_link = &back;
	makecontext(&coroutine, coroutine_body, 0);
	(void)swapcontext(&back, &coroutine);
}

// Puts a number of a few thousand, and then a pointer to it, in the thread's descriptor, as a
// thread id of that size does. Their sum is near the stack's end, like its address plus its size.
static void plant_lookalike_of_stack_bounds(void)
{
	pthread_key_t key;
	for (int use = 0; use < 3000 && pthread_key_create(&key, NULL) == 0; use++)
		(void)pthread_key_delete(key);
	if (pthread_key_create(&key, NULL) == 0)
		(void)pthread_setspecific(key, (void *)pthread_self());
}

static void *run_coroutines_below_own_stack(void *below)
{
	static struct trace first;
	plant_lookalike_of_stack_bounds();
	run_coroutine(below, STACK_SIZE / 2);
	first = trace;
	hole = (uintptr_t)below + STACK_SIZE / 2;
	(void)mprotect((void *)hole, STACK_SIZE / 2, PROT_NONE);
	run_coroutine(below, STACK_SIZE / 2);
	return &first;
}

static void a_coroutine_stack_is_cut_at_its_base_and_not_trusted_later(void **state)
{
	(void)state;
	// With no guard page, the two stacks look like one.
	char *stacks = map(NULL, 8 * STACK_SIZE, PROT_READ | PROT_WRITE);
	pthread_attr_t attributes;
	pthread_t thread;
	struct trace *first;
	assert_int_equal(pthread_attr_init(&attributes), 0);
	assert_int_equal(pthread_attr_setstack(&attributes, stacks + STACK_SIZE, 7 * STACK_SIZE),
			 0);

	assert_int_equal(
		pthread_create(&thread, &attributes, run_coroutines_below_own_stack, stacks), 0);
	assert_int_equal(pthread_join(thread, (void **)&first), 0);

	assert_cut_after(1);
	trace = *first;
	assert_cut_after(1);
	assert_in_range(trace.frames[0] - (uintptr_t)coroutine_body, 1, 200);
	assert_int_equal(pthread_attr_destroy(&attributes), 0);
}

// Registers and a stack made of real return addresses, stack addresses and noise.
static bool walk_random_contexts(void)
{
	enum {
		WORDS = PAGE / sizeof(uintptr_t)
	};
	uintptr_t *stack =
		map((char *)map(NULL, 3 * PAGE, PROT_NONE) + PAGE, PAGE, PROT_READ | PROT_WRITE);
	uint64_t seed = 7;
	size_t longest = 0;
	(void)trace_reference(false, &reference);
	for (size_t round = 0; round < rounds(3000); round++) {
		ucontext_t context;
		for (size_t i = 0; i < WORDS + NGREG; i++) {
			uint64_t noise = random_next(&seed), pick = noise >> 8;
			uintptr_t code = reference.frames[pick % reference.count] + 1;
			uintptr_t choices[] = { code,
						code,
						code,
						code + pick % 100000,
						(uintptr_t)&stack[pick % (WORDS + 64)],
						(uintptr_t)stack + pick % PAGE,
						(uintptr_t)&context + pick % (1 << 16),
						noise };
			*(i < WORDS ? &stack[i]
				    : (uintptr_t *)&context.uc_mcontext.gregs[i - WORDS]) =
				choices[noise % COUNT_OF(choices)];
		}
		size_t count = unwind_context(&context, trace.frames, 64);
		if (count < 1 || count > 64)
			return false;
		longest = count > longest ? count : longest;
		(void)unwind_blocked(-1, stack[0], stack[1], trace.frames, 64);
	}
	return longest > 3;
}

static bool walk_random_contexts_with_copies_denied(void)
{
	return filter_system_call(SYS_process_vm_readv, false, SECCOMP_RET_ERRNO | ENOSYS) &&
	       walk_random_contexts();
}

static void random_registers_and_stacks_never_fault(void **state)
{
	(void)state;
	assert_in_child(walk_random_contexts);
	assert_in_child(walk_random_contexts_with_copies_denied);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			junk_pointers_and_wrong_unwind_data_cut_the_stack_without_inventing_frames),
		cmocka_unit_test(a_frame_pointer_that_belongs_to_the_caller_is_not_followed),
		cmocka_unit_test(code_without_unwind_data_is_crossed_at_every_instruction),
		cmocka_unit_test(a_signal_return_without_unwind_data_is_crossed),
		cmocka_unit_test(a_coroutine_stack_is_cut_at_its_base_and_not_trusted_later),
		cmocka_unit_test(random_registers_and_stacks_never_fault),
	};
	return cmocka_run_group_tests(tests, start_unwinder, NULL);
}
