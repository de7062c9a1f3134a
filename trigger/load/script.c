// Appends steps to a script, and resolves its labels.
#include "trigger/load/script.h"

#include <assert.h>

struct step *script_call(struct script *script, const uint64_t words[STEP_WORD_COUNT])
{
	assert(script->count < SCRIPT_STEPS_MAX);
	struct step *step = &script->steps[script->count++];
	*step = (struct step){ .mask = UINT64_MAX };
	memcpy(step->words, words, sizeof(step->words));
	return step;
}

struct step *script_load(struct script *script, const struct stub *stub, uint64_t address)
{
	struct step *step = SCRIPT_CALL(script, stub->value, address);
	step->indirect = ARGUMENT(1);
	return step;
}

void script_store(struct script *script, const struct stub *stub, uint64_t address, uint64_t value)
{
	SCRIPT_CALL(script, stub->value, value)->store = address;
}

int script_label(struct script *script)
{
	assert(script->label_count < SCRIPT_LABELS_MAX);
	return script->label_count++;
}

void script_mark(struct script *script, int label)
{
	script->labels[label] = script->count;
}

void step_jump(struct step *step, struct condition condition, int label)
{
	step->low = condition.low;
	step->span = condition.span;
	step->jump = label;
	step->budget = 1;
}

struct step *script_goto(struct script *script, const struct stub *stub, int label)
{
	struct step *step = SCRIPT_CALL(script, stub->value);
	step_jump(step, IF_EQUAL(0), label);
	return step;
}

size_t script_finish(struct script *script)
{
	(void)SCRIPT_CALL(script, UINT64_MAX);
	for (size_t i = 0; i < script->count; i++) {
		struct step *step = &script->steps[i];
		if (step->span)
			step->jump = ((int32_t)script->labels[step->jump] - (int32_t)i) * STEP_SIZE;
	}
	return script->count * STEP_SIZE;
}
