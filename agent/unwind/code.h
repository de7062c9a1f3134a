// Recognises the few instructions that tell about a frame where unwind data does not.
#pragma once

#include "agent/unwind/memory.h"

enum call_kind {
	CALL_NONE,
	CALL_DIRECT,
	CALL_INDIRECT,
};

// Which call, if any, ends at `return_address`. A direct one gives its target.
enum call_kind code_call_before(struct peeker *peeker, uintptr_t return_address,
				uintptr_t *target_out);

// If the code only jumps on through a pointer, as a PLT stub does, returns where to.
uintptr_t code_skip_stub(struct peeker *peeker, uintptr_t address);

bool code_is_signal_return(struct peeker *peeker, uintptr_t address);

// What the instruction about to run says of its function's frame.
enum code_position {
	CODE_UNKNOWN,
	CODE_NO_FRAME,	  // The return address is at the stack pointer.
	CODE_FP_PUSHED,	  // A frame record is at the stack pointer.
	CODE_AFTER_CLONE, // As CODE_NO_FRAME in the parent; the child has no caller.
};
enum code_position code_position(struct peeker *peeker, uintptr_t pc);

enum {
	LOCALS_VARY = INT32_MAX
};

// The bytes that a function reserves for locals, read from where it has set its frame pointer to
// its end; or LOCALS_VARY.
uint32_t code_locals_size(struct peeker *peeker, uintptr_t frame_set_up, uintptr_t end);
