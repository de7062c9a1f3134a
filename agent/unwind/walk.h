// The state of one walk, and its access to the stack.
#pragma once

#include "agent/unwind/tables.h"

// A frame that has yet to be written out.
struct frame {
	uintptr_t registers[DWARF_REGISTERS];
	uint32_t known;	      // A bit for each register.
	uintptr_t guessed_sp; // Equals the stack pointer if a guess led to this frame.
	bool interrupted;     // Its program counter is not a return address.
};

// Stack memory from `low` to `high` can be read at its address plus `shift`.
struct window {
	uintptr_t low, high, shift;
};

#define WINDOW_EMPTY ((struct window){ PAGE, PAGE, 0 })

struct walk {
	struct tables *tables;
	struct workspace *workspace; // Borrowed when first needed.
	struct window window;
	uintptr_t *next, *end; // Room for frames.
	uint64_t stamp;	       // modules_stamp(), or 0 until it is needed.
	int fallback;	       // For the peeker.
	bool own_thread;
	bool thorough;	     // Track all registers, not only the stack and frame pointers.
	bool lost_registers; // Some are unknown only because the walk is not thorough.
	struct frame frame;
};

enum step {
	STEP_ON,    // `frame` is the next one to write.
	STEP_WHOLE, // The thread's entry has been written.
	STEP_CUT,
	STEP_AGAIN, // A thorough walk would get further.
};

static inline bool frame_knows(const struct frame *frame, unsigned number)
{
	return frame->known >> number & 1;
}

static inline void frame_set(struct frame *frame, unsigned number, uintptr_t value)
{
	frame->registers[number] = value;
	frame->known |= 1U << number;
}

// Returns NULL when all are in use.
struct workspace *walk_workspace(struct walk *walk);

// Puts the window on the thread's own stack, if the frame is on it.
bool walk_view_own_stack(struct walk *walk);

// Moves the window so that it holds these bytes, at most RED_ZONE of them.
bool walk_view(struct walk *walk, uintptr_t address, size_t size);

bool walk_read(struct walk *walk, uintptr_t address, uintptr_t *word_out);
