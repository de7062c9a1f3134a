// Single-stepping: with the trap flag set, SIGTRAP follows every instruction.
#include "tests/unwind/support.h"

enum {
	TRAP_FLAG = 0x100
};

static void (*volatile step_check)(const ucontext_t *context);

static void on_trap(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)info;
	greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
	*flags = step_check ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
	if (step_check)
		step_check(context);
}

void single_step(callback body, void *argument, void (*check)(const ucontext_t *context))
{
	on_signal(SIGTRAP, SA_NODEFER, on_trap);
	step_check = check;
	__asm__ volatile("int3" ::: "memory");
	body(argument);
	step_check = NULL;
}
