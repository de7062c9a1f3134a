// Gets the rule for an address, from the cache or else from the module's unwind data.
#pragma once

#include "agent/unwind/tables.h"

enum lookup_purpose {
	LOOKUP_INSTRUCTION, // `pc` is about to run.
	LOOKUP_RETURN,	    // `pc` is said to be a return address, which is checked.
};

// The result lies in the workspace, until the next look-up. With `keep_full`, the rule is cached in
// full even if it fits a word.
const struct rule *lookup_rule(struct tables *tables, struct workspace *workspace, uintptr_t pc,
			       enum lookup_purpose purpose, bool keep_full);
