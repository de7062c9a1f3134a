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

// Whether the code only jumps on through a pointer, as a PLT stub does.
bool code_is_stub(struct peeker *peeker, uintptr_t address);

bool code_is_signal_return(struct peeker *peeker, uintptr_t address);

// What the instruction about to run says of its function's frame.
enum code_position {
	CODE_UNKNOWN,
	CODE_NO_FRAME,	  // The return address is at the stack pointer.
	CODE_FP_PUSHED,	  // A frame record is at the stack pointer.
	CODE_AFTER_CLONE, // As CODE_NO_FRAME in the parent; the child has no caller.
};
enum code_position code_position(struct peeker *peeker, uintptr_t pc);

// The bytes that a prologue reserves for locals, from where it has set the frame pointer.
size_t code_locals_size(struct peeker *peeker, uintptr_t frame_set_up, uintptr_t pc);
