// The registers, stack layout and system call convention of x86-64.
#pragma once

#include <stdint.h>
#include <ucontext.h>

// DWARF register numbers.
enum {
	DWARF_RESULT = 0,
	DWARF_RBX = 3,
	DWARF_FP = 6,
	DWARF_SP = 7,
	DWARF_R12 = 12,
	DWARF_R15 = 15,
	DWARF_PC = 16,
	DWARF_REGISTERS = 17,
};

enum {
	WORD = 8,
	PAGE = 4096,
	RED_ZONE = 128,
	ADDRESS_BITS = 47,
	FRAME_RECORD = 2 * WORD, // At the frame pointer: the caller's, then the return address.
};

// The registers that outlive a call, and so have a value in a calling frame.
enum {
	KEPT_PC,
	KEPT_SP,
	KEPT_FP,
	KEPT_REGISTERS = 8,
};
static const uint8_t kept_register[KEPT_REGISTERS] = { DWARF_PC, DWARF_SP, DWARF_FP, DWARF_RBX,
						       12,	 13,	   14,	     15 };

// Where each DWARF register is in a signal's context.
static const uint8_t context_register[DWARF_REGISTERS] = {
	REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
	REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
};

// Returns minus the error number on failure, and leaves errno alone.
static inline long raw_syscall(long number, long a, long b, long c, long d, long e)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = 0;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}
