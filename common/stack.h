// What a recorded stack holds, in the buffers and in traces.
//
// A stack runs from the leaf to the root. Every address lies inside an instruction of its frame:
// an interrupted frame has its program counter, and a calling frame its return address minus one.
#pragma once

#include <stdint.h>

enum {
	STACK_DEPTH_MAX = 2048
};

// Made-up frames, at addresses where Linux maps nothing.
enum {
	STACK_MARK_FIRST = 0x100,
	STACK_MARK_CUT = 0x100,	      // Last frame: the unwinder could not find the caller.
	STACK_MARK_TOO_DEEP = 0x110,  // Last frame: the stack went on past the depth limit.
	STACK_MARK_UNSAMPLED = 0x120, // Only frame: time that was used, but that no sample saw.
	STACK_MARK_END = 0x200,
};

enum {
	MODULE_BUILD_ID_MAX = 32
};

// A loaded ELF file that a stack passed through. It precedes the first such stack in time.
struct module_notice {
	uint64_t start, end; // From the first loaded segment to the end of the last.
	uint64_t bias;	     // Address in the process minus address in the file.
	uint8_t build_id[MODULE_BUILD_ID_MAX];
	uint32_t build_id_size;
	uint32_t path_size;
	char path[]; // As the target's loader has it; not terminated; empty for the program itself.
};
