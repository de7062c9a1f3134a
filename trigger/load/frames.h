// Unwinds a thread of another process with the unwind data in its memory.
#pragma once

#include "trigger/load/program.h"

#include <sys/user.h>

struct frame {
	uint64_t address;     // In the instruction that runs, or that made the call.
	struct image *image;  // NULL for generated code.
	uint64_t return_slot; // Where its return address is kept; 0 when unknown.
};

enum frames_end {
	FRAMES_WHOLE,	 // The last frame is the thread's entry.
	FRAMES_SIGNAL,	 // The last frame returns from a signal handler.
	FRAMES_STUCK,	 // The last frame has no usable unwind data.
	FRAMES_DEFERRED, // The same until image_cfi is called, which would take long.
};

struct frames {
	struct bytes items; // struct frame, innermost first.
	enum frames_end end;
	uint64_t last_sp;
};

// For a stopped thread.
void frames_walk(struct program *program, const struct user_regs_struct *registers,
		 struct frames *frames);

// For a blocked thread, of which only these two registers are known.
void frames_walk_blocked(struct program *program, uint64_t pc, uint64_t sp, struct frames *frames);

// Whether the code at `address` is what a signal handler returns to.
bool code_returns_from_signal(const struct program *program, uint64_t address);

// Appends the struct range of each other function that `function` may jump to. A function that
// is reached so has no frame of `function` beneath it.
void code_jump_targets(struct image *image, struct range function, struct bytes *functions);

// Appends the uint64_t address of each routine that the image chose by processor type.
void code_chosen_routines(const struct program *program, struct image *image,
			  struct bytes *addresses);
