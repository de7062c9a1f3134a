// Preloaded into a real program: samples it, and reports how the walks ended when it exits.
#include "agent/unwind/unwind.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

enum {
	PAINTED_SIZE = 8192,
	PAINT = 0xa5,
};

static atomic_size_t samples, whole, stack_used;
static bool whole_in_constructor;

static __attribute__((noinline)) uintptr_t paint_stack(void)
{
	unsigned char area[PAINTED_SIZE];
	memset(area, PAINT, sizeof(area));
	uintptr_t address = (uintptr_t)area;
	__asm__ volatile("" : "+r"(address) : : "memory");
	return address;
}

static void sample(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)info;
	uintptr_t frames[512];
	const volatile unsigned char *painted = (unsigned char *)paint_stack();
	size_t count = unwind_context(context, frames, 512), untouched = 0;
	while (painted[untouched] == PAINT)
		untouched++;
	if (PAINTED_SIZE - untouched > stack_used)
		stack_used = PAINTED_SIZE - untouched;
	samples++;
	whole += frames[count - 1] >= STACK_MARK_END;
}

__attribute__((constructor)) static void start(void)
{
	uintptr_t frames[16];
	if (!unwind_start())
		return;
	whole_in_constructor = frames[unwind_here(0, frames, 16) - 1] >= STACK_MARK_END;
	struct sigaction action = { .sa_sigaction = sample, .sa_flags = SA_SIGINFO | SA_RESTART };
	struct itimerval period = { { 0, 1000 }, { 0, 1000 } };
	(void)sigaction(SIGPROF, &action, NULL);
	(void)setitimer(ITIMER_PROF, &period, NULL);
}

__attribute__((destructor)) static void report(void)
{
	(void)fprintf(stderr,
		      "{\"samples\": %zu, \"whole\": %zu, \"stack_used\": %zu, "
		      "\"whole_in_constructor\": %d}\n",
		      (size_t)samples, (size_t)whole, (size_t)stack_used, whole_in_constructor);
}
