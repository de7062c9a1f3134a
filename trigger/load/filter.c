// Runs classic BPF over values that may be unknown, taking both ways at a branch on one.
#include "trigger/load/filter.h"

#include <linux/seccomp.h>
#include <sys/param.h>

#define UNKNOWN INT64_C(-1)

// Jumps only go forward, so one pass that merges the states at each instruction sees every path.
struct state {
	bool reached;
	int64_t accumulator;
};

static int64_t field_load(const struct needed_call *call, uint32_t offset)
{
	if (offset == offsetof(struct seccomp_data, nr))
		return call->number;
	if (offset == offsetof(struct seccomp_data, arch))
		return needed_calls_architecture;
	uint32_t half = (offset - (uint32_t)offsetof(struct seccomp_data, args)) / sizeof(uint32_t);
	if (half / 2 >= SYSCALL_ARGUMENTS || !(call->known >> half / 2 & 1))
		return UNKNOWN;
	return (uint32_t)(call->arguments[half / 2] >> half % 2 * 32);
}

static void reach(struct state *states, size_t count, size_t index, int64_t accumulator)
{
	struct state *state = &states[MIN(index, count)];
	bool differs = state->reached && state->accumulator != accumulator;
	*state = (struct state){ true, differs ? UNKNOWN : accumulator };
}

static bool branch_is_taken(const struct sock_filter *instruction, uint32_t value)
{
	switch (BPF_OP(instruction->code)) {
	case BPF_JEQ:
		return value == instruction->k;
	case BPF_JGT:
		return value > instruction->k;
	case BPF_JGE:
		return value >= instruction->k;
	default:
		return value & instruction->k;
	}
}

static enum filter_outcome action_outcome(const struct sock_filter *instruction)
{
	uint32_t action = instruction->k & SECCOMP_RET_ACTION_FULL;
	if (BPF_RVAL(instruction->code) != BPF_K)
		return FILTER_MAY_HARM;
	if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
		return FILTER_ALLOWS;
	// An errno of 0 feigns success. With no tracer, SECCOMP_RET_TRACE gives ENOSYS.
	return (action == SECCOMP_RET_ERRNO && instruction->k & SECCOMP_RET_DATA) ||
			       action == SECCOMP_RET_TRACE
		       ? FILTER_MAY_FAIL
		       : FILTER_MAY_HARM;
}

static int64_t accumulator_after(const struct sock_filter *instruction, int64_t before,
				 const struct needed_call *call)
{
	unsigned class = BPF_CLASS(instruction->code);
	if (instruction->code == (BPF_LD | BPF_W | BPF_ABS))
		return field_load(call, instruction->k);
	if (instruction->code == (BPF_ALU | BPF_AND | BPF_K) && before != UNKNOWN)
		return before & instruction->k;
	return class == BPF_ST || class == BPF_STX || class == BPF_LDX ? before : UNKNOWN;
}

enum filter_outcome filter_run(const struct sock_filter *code, size_t count,
			       const struct needed_call *call)
{
	SCOPED_FREE struct state *states = calloc(count + 1, sizeof(*states));
	if (!states)
		return FILTER_MAY_HARM;
	states[0].reached = true;
	enum filter_outcome worst = FILTER_ALLOWS;
	for (size_t i = 0; i < count; i++) {
		const struct sock_filter *instruction = &code[i];
		int64_t value = states[i].accumulator;
		if (!states[i].reached)
			continue;
		if (BPF_CLASS(instruction->code) == BPF_RET) {
			worst = MAX(worst, action_outcome(instruction));
		} else if (BPF_CLASS(instruction->code) != BPF_JMP) {
			reach(states, count, i + 1, accumulator_after(instruction, value, call));
		} else if (BPF_OP(instruction->code) == BPF_JA) {
			reach(states, count, i + 1 + instruction->k, value);
		} else {
			bool either = value == UNKNOWN || BPF_SRC(instruction->code) != BPF_K;
			bool taken = branch_is_taken(instruction, (uint32_t)value);
			if (either || taken)
				reach(states, count, i + 1 + instruction->jt, value);
			if (either || !taken)
				reach(states, count, i + 1 + instruction->jf, value);
		}
	}
	return states[count].reached ? FILTER_MAY_HARM : worst;
}
