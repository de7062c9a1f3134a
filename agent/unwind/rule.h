// How to get from a frame at one address to its caller: one row of DWARF's call frame table.
#pragma once

#include "agent/unwind/arch_x86_64.h"

#include <stdbool.h>

// Beside the DWARF registers.
enum {
	BASE_CFA = DWARF_REGISTERS,
	BASE_NONE,
};

// Where the caller's value of a register is.
struct place {
	enum __attribute__((packed)) {
		PLACE_UNCHANGED,
		PLACE_UNDEFINED,
		PLACE_UNSUPPORTED,
		PLACE_MEMORY, // At base + offset.
		PLACE_VALUE,  // It is base + offset.
	} how;
	uint8_t base;
	int16_t offset;
};

// base + index * scale + offset or, if `indirect`, the word there plus `addend`.
struct formula {
	int32_t offset, addend;
	uint8_t base, index, scale;
	bool indirect;
};

struct row {
	struct formula cfa; // The canonical frame address. Without a base it is not known.
	struct place kept[KEPT_REGISTERS];
};

struct rule {
	struct row row;
	enum {
		RULE_MISSING, // No unwind data covers the address.
		RULE_ROW,
		RULE_OUTERMOST,
		RULE_SIGNAL, // The stack pointer is at a signal's context.
		RULE_JUNK,   // Given as a return address, but no call precedes it.
	} kind;
	uint32_t function_size;
	uintptr_t function;
	uintptr_t frame_set_up; // Where the frame pointer took over from the stack pointer, or 0.
};
