// Builds a script for the stub.
#pragma once

#include "trigger/load/stub.h"

#define ARGUMENT(n) (UINT64_C(1) << (n)) // For step.indirect; 0 is the function.

enum {
	SCRIPT_STEPS_MAX = 96,
	SCRIPT_LABELS_MAX = 32
};

// Zero is a valid empty value.
struct script {
	struct step steps[SCRIPT_STEPS_MAX];
	size_t count;
	int label_count;
	size_t labels[SCRIPT_LABELS_MAX];
};

// Results that make a step jump.
struct condition {
	uint64_t low, span;
};

#define IF_EQUAL(value) ((struct condition){ (uint64_t)(value), 1 })
#define IF_NOT(value) ((struct condition){ (uint64_t)(value) + 1, UINT64_MAX })
#define IF_SYSCALL_FAILED ((struct condition){ (uint64_t)-4095, 4095 })

// Adds a call of a function, or a system call, with up to six arguments.
#define SCRIPT_CALL(script, ...) script_call(script, (uint64_t[STEP_WORD_COUNT]){ __VA_ARGS__ })
struct step *script_call(struct script *script, const uint64_t words[STEP_WORD_COUNT]);

// A step whose result is the word at `address`, and one that sets that word.
struct step *script_load(struct script *script, const struct stub *stub, uint64_t address);
void script_store(struct script *script, const struct stub *stub, uint64_t address, uint64_t value);

// A new label, which script_mark puts before the next step.
int script_label(struct script *script);
void script_mark(struct script *script, int label);

void step_jump(struct step *step, struct condition condition, int label);
struct step *script_goto(struct script *script, const struct stub *stub, int label);

// Ends the script and resolves its jumps. Returns the size of its steps.
size_t script_finish(struct script *script);
