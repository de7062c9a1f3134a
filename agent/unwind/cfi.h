// Turns the call frame information of .eh_frame into the rule for one address.
#pragma once

#include "agent/unwind/expression.h"

// Too large for a signal handler's stack.
struct cfi_scratch {
	struct cursor entry, common, operand;
	uint64_t code_factor, data_factor;
	uint8_t pointer_encoding;
	bool has_augmentation, is_signal_frame;
	uintptr_t location;
	struct row initial, remembered[16];
	size_t depth;
	struct expression_stack stack;
};

// Reads the frame description entry at `entry`. The rule is RULE_MISSING if that does not cover
// `pc` or is malformed.
void cfi_read_rule(struct peeker *peeker, uintptr_t entry, uintptr_t pc,
		   struct cfi_scratch *scratch, struct rule *rule_out);
