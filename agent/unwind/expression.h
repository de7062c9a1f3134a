// Reduces a DWARF expression to a formula, which can be cached and needs no interpreter.
#pragma once

#include "agent/unwind/cursor.h"
#include "agent/unwind/rule.h"

struct expression_stack {
	struct formula values[8];
};

// `pc` stands for the program counter. With `after_cfa`, the frame address is pushed first.
// Returns false for an expression that no formula can express.
bool expression_reduce(struct cursor *code, uintptr_t pc, bool after_cfa,
		       struct expression_stack *stack, struct formula *formula_out);
