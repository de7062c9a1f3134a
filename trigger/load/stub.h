// The little code that is put in a process. It runs scripts: lists of calls that the trigger made.
#pragma once

// The offsets in struct step.
#define STEP_WORDS 0
#define STEP_INDIRECT 56
#define STEP_MASK 64
#define STEP_STORE 72
#define STEP_LOW 80
#define STEP_SPAN 88
#define STEP_JUMP 96
#define STEP_BUDGET 100
#define STEP_SIZE 104

#define STEP_WORD_COUNT 7
#define STEP_SYSCALLS_END 4096 // A function below this is the number of a system call.
#define GATE_CLOSED 0x70726f66
#define DETOUR_COUNT 8
#define DETOUR_SIZE 16

#ifndef __ASSEMBLER__

#include "trigger/load/tracee.h"

struct step {
	uint64_t words[STEP_WORD_COUNT]; // The function, then its arguments. -1 ends the script.
	uint64_t indirect;		 // Bit N: word N is the address of the value to use.
	uint64_t mask;			 // Applied to the result.
	uint64_t store;			 // Where the result goes, or 0.
	uint64_t low, span;		 // The step jumps when result - low < span,
	int32_t jump;			 // by this many bytes,
	int32_t budget;			 // at most this many times.
};
_Static_assert(sizeof(struct step) == STEP_SIZE && offsetof(struct step, jump) == STEP_JUMP,
	       "the stub knows this layout");

// Where the stub and its routines are in a process.
struct stub {
	struct range code;
	uint64_t enter;	 // Runs a script in a borrowed thread, and then restores the thread.
	uint64_t thread; // A thread's function: runs the script of a struct mailbox, and unmaps it.
	uint64_t value;	 // (a, b) gives a + b.
	uint64_t copy;	 // (to, from, size)
	// (pending, unblocked, flags) is non-zero when one of those signals has a handler that was
	// installed with none of the flags.
	uint64_t interrupts;
	uint64_t gate;	       // A fork handler: waits while the gate's word is GATE_CLOSED.
	uint64_t gate_pointer; // Holds the address of that word, or 0.
};

// Finds room for the stub in the padding after some library's code, or finds it there already.
bool stub_place(struct program *program, struct stub *stub_out, struct profattach_error *err);
bool stub_install(const struct program *program, const struct stub *stub,
		  struct profattach_error *err);

// Has the call whose return address is kept at `slot` return by way of a short sleep, in which
// the thread can be caught. It needs no tracer to go on from there.
bool stub_detour(const struct program *program, const struct stub *stub, uint64_t slot);

// If the thread is in that sleep, moves it on to where the call was to return.
void stub_leave_detour(const struct program *program, const struct stub *stub,
		       struct tracee *tracee);

#endif
