// Tests the judging of seccomp filters.
#include "trigger/load/filter.h"

#include <linux/seccomp.h>
#include <setjmp.h>
#include <stdarg.h>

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_unknown_argument_takes_the_worst_branch),
		cmocka_unit_test(a_known_argument_takes_its_own_branch),
		cmocka_unit_test(only_a_real_errno_counts_as_a_plain_failure),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
