// Tests the judging of seccomp filters.
#include "trigger/load/filter.h"

#include <linux/seccomp.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cmocka.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

static const struct sock_filter by_argument[] = {
	LOAD(nr),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 5, 0, 3),
	LOAD(args[0]),
	BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 0x10, 0, 1),
	RETURN(SECCOMP_RET_KILL_THREAD),
	RETURN(SECCOMP_RET_ALLOW),
};

static enum filter_outcome outcome(struct needed_call call)
{
	return filter_run(by_argument, COUNT_OF(by_argument), &call);
}

static void an_unknown_argument_takes_the_worst_branch(void **state)
{
	(void)state;
	assert_int_equal(outcome((struct needed_call){ .number = 5 }), FILTER_MAY_HARM);
	assert_int_equal(outcome((struct needed_call){ .number = 6 }), FILTER_ALLOWS);
}

static void a_known_argument_takes_its_own_branch(void **state)
{
	(void)state;
	assert_int_equal(outcome((struct needed_call){ "", 5, false, 1, { 1 } }), FILTER_ALLOWS);
	assert_int_equal(outcome((struct needed_call){ "", 5, false, 1, { 16 } }), FILTER_MAY_HARM);
}

static void only_a_real_errno_counts_as_a_plain_failure(void **state)
{
	(void)state;
	const struct sock_filter ends[] = {
		RETURN(SECCOMP_RET_ERRNO | 1), RETURN(SECCOMP_RET_ERRNO),
		RETURN(SECCOMP_RET_TRAP),      RETURN(SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_A, 0),  LOAD(nr)
	};
	for (size_t i = 0; i < COUNT_OF(ends); i++)
		assert_int_equal(filter_run(&ends[i], 1, needed_calls),
				 i ? FILTER_MAY_HARM : FILTER_MAY_FAIL);
}

enum {
	RANDOM_LENGTH = 24,
	RANDOM_ENDS = 4,
	SMALL = 4 // Values are below this, so that comparisons go both ways.
};

static uint32_t below(unsigned *seed, uint32_t limit)
{
	return (uint32_t)rand_r(seed) % limit;
}

// `room` is how far it may jump.
static struct sock_filter instruction_draw(unsigned *seed, uint32_t room)
{
	static const uint16_t plain[] = {
		BPF_LD | BPF_IMM,   BPF_LDX | BPF_IMM,	       BPF_MISC | BPF_TAX,
		BPF_MISC | BPF_TXA, BPF_ALU | BPF_AND,	       BPF_ALU | BPF_ADD,
		BPF_ALU | BPF_RSH,  BPF_ALU | BPF_AND | BPF_X, BPF_ST
	};
	static const uint16_t jumps[] = { BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET, BPF_JEQ | BPF_X };
	uint32_t value = below(seed, SMALL), near = MIN(room, 6);
	switch (below(seed, 8)) {
	case 0:
		return (struct sock_filter)BPF_STMT(plain[below(seed, COUNT_OF(plain))], value);
	case 1:
		return (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, below(seed, near));
	case 2:
	case 3:
	case 4:
		return (struct sock_filter)BPF_STMT(
			BPF_LD | BPF_W | BPF_ABS,
			sizeof(uint32_t) *
				below(seed, sizeof(struct seccomp_data) / sizeof(uint32_t)));
	default: {
		uint8_t taken = (uint8_t)below(seed, near), other = (uint8_t)below(seed, near);
		return (struct sock_filter)BPF_JUMP(BPF_JMP | jumps[below(seed, COUNT_OF(jumps))],
						    value, taken, other);
	}
	}
}

static enum filter_outcome kernel_outcome(struct sock_filter *code, const struct needed_call *call)
{
	pid_t child = fork();
	if (!child) {
		const struct sock_fprog filter = { RANDOM_LENGTH, code };
		const uint64_t *a = call->arguments;
		if (prctl(PR_SET_DUMPABLE, 0) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
		    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
			_exit(UINT8_MAX);
		bool failed = syscall(call->number, a[0], a[1], a[2], a[3], a[4], a[5]) < 0;
		_exit(failed ? FILTER_MAY_FAIL : FILTER_ALLOWS);
	}
	int status = 0;
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_not_equal(WEXITSTATUS(status), UINT8_MAX);
	return WIFSIGNALED(status) ? FILTER_MAY_HARM : WEXITSTATUS(status);
}

static void the_kernel_never_does_worse_than_was_foreseen(void **state)
{
	(void)state;
	unsigned seed = 1, exact[FILTER_MAY_HARM + 1] = { 0 };
	for (int round = 0; round < 1000; round++) {
		struct needed_call call = { .number = SYS_getpgrp };
		call.known = (uint8_t)(round % 2 ? UINT8_MAX : below(&seed, UINT8_MAX));
		for (int i = 0; i < SYSCALL_ARGUMENTS; i++) {
			call.arguments[i] = below(&seed, SMALL);
			call.arguments[i] |= (uint64_t)below(&seed, SMALL) << 32;
		}
		struct sock_filter code[RANDOM_LENGTH] = {
			LOAD(nr),
			BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpgrp, 1, 0),
			RETURN(SECCOMP_RET_ALLOW),
			[RANDOM_LENGTH - RANDOM_ENDS] = RETURN(SECCOMP_RET_ALLOW),
			RETURN(SECCOMP_RET_ERRNO | EPERM),
			RETURN(SECCOMP_RET_KILL_PROCESS),
			RETURN(SECCOMP_RET_TRACE)
		};
		for (uint32_t i = 3; i < RANDOM_LENGTH - RANDOM_ENDS; i++)
			code[i] = instruction_draw(&seed, RANDOM_LENGTH - 1 - i);
		enum filter_outcome foreseen = filter_run(code, RANDOM_LENGTH, &call);
		enum filter_outcome real = kernel_outcome(code, &call);
		assert_true(real <= foreseen);
		exact[real] += real == foreseen;
	}
	for (size_t i = 0; i < COUNT_OF(exact); i++)
		assert_true(exact[i] > 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_unknown_argument_takes_the_worst_branch),
		cmocka_unit_test(a_known_argument_takes_its_own_branch),
		cmocka_unit_test(only_a_real_errno_counts_as_a_plain_failure),
		cmocka_unit_test(the_kernel_never_does_worse_than_was_foreseen),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
