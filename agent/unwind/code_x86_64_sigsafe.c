// The x86-64 encodings of calls, prologues and glibc's code around two system calls.
#include "agent/unwind/code.h"

#include <string.h>

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define PUSH_RBP "\x55"
#define SYSCALL "\x0f\x05"
#define MATCHES(peeker, address, bytes) matches(peeker, address, bytes, sizeof(bytes) - 1)

enum {
	CALL_REL32 = 0xe8,
	CALL_REL32_SIZE = 5,
	GROUP_5 = 0xff, // Holds the indirect call, as operation 2.
	CALL_SIZE_MAX = 7,
	PROLOGUE_SIZE_MAX = 80,
	FUNCTION_SIZE_MAX = 1 << 17,
};

static bool matches(struct peeker *peeker, uintptr_t address, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		char byte;
		if (!peek(peeker, address + i, &byte, 1) || byte != bytes[i])
			return false;
	}
	return true;
}

// Not counting prefixes. Returns 0 for another instruction.
static size_t indirect_call_size(const uint8_t *code)
{
	unsigned mode = code[1] >> 6, operation = code[1] >> 3 & 7, operand = code[1] & 7;
	if (code[0] != GROUP_5 || operation != 2)
		return 0;
	if (mode == 3)
		return 2;
	bool has_index = operand == 4;
	if (mode == 0)
		return 2 + has_index + ((has_index ? code[2] & 7 : operand) == 5 ? 4 : 0);
	return 2 + has_index + (mode == 1 ? 1 : 4);
}

enum call_kind code_call_before(struct peeker *peeker, uintptr_t return_address,
				uintptr_t *target_out)
{
	uint8_t code[CALL_SIZE_MAX + 1] = { 0 };
	uint8_t *end = code + CALL_SIZE_MAX;
	// Generated code can begin with a call, at the very start of its mapping.
	size_t on_page = (return_address - 1) % PAGE + 1;
	if (!peek(peeker, return_address - CALL_SIZE_MAX, code, CALL_SIZE_MAX) &&
	    (on_page >= CALL_SIZE_MAX ||
	     !peek(peeker, return_address - on_page, end - on_page, on_page)))
		return CALL_NONE;
	for (size_t size = 2; size <= CALL_SIZE_MAX; size++)
		if (indirect_call_size(end - size) == size)
			return CALL_INDIRECT;
	if (end[-CALL_REL32_SIZE] != CALL_REL32)
		return CALL_NONE;
	int32_t distance;
	memcpy(&distance, end - sizeof(distance), sizeof(distance));
	*target_out = return_address + (uintptr_t)distance;
	return CALL_DIRECT;
}

static uintptr_t after_landing_pad(struct peeker *peeker, uintptr_t address)
{
	return MATCHES(peeker, address, ENDBR64) ? address + sizeof(ENDBR64) - 1 : address;
}

uintptr_t code_skip_stub(struct peeker *peeker, uintptr_t address)
{
	// [bnd] jmp *distance(%rip)
	uintptr_t jump = after_landing_pad(peeker, address), target;
	jump += MATCHES(peeker, jump, "\xf2");
	int32_t distance;
	if (MATCHES(peeker, jump, "\xff\x25") && peek(peeker, jump + 2, &distance, 4) &&
	    peek(peeker, jump + 6 + (uintptr_t)distance, &target, sizeof(target)))
		return target;
	return address;
}

bool code_is_signal_return(struct peeker *peeker, uintptr_t address)
{
	// mov $SYS_rt_sigreturn, %rax or %eax
	return MATCHES(peeker, address, "\x48\xc7\xc0\x0f\0\0\0" SYSCALL) ||
	       MATCHES(peeker, address, "\xb8\x0f\0\0\0" SYSCALL);
}

enum code_position code_position(struct peeker *peeker, uintptr_t pc)
{
	// glibc leaves a gap in the unwind data of clone and clone3, where two stacks share code:
	// syscall; test %rax, %rax; jl error; jz child; ret
	static const uint8_t starts[] = { 7, 5, 2, 0 };
	for (size_t i = 0; i < sizeof(starts); i++)
		if (MATCHES(peeker, pc - starts[i], SYSCALL "\x48\x85\xc0\x7c") &&
		    MATCHES(peeker, pc - starts[i] + 7, "\x74\x01\xc3"))
			return starts[i] ? CODE_AFTER_CLONE : CODE_NO_FRAME;

	// Not every linker writes unwind data for its stubs.
	if (code_skip_stub(peeker, pc) != pc)
		return CODE_NO_FRAME;
	// mov %rsp, %rbp has two encodings.
	pc = after_landing_pad(peeker, pc);
	if (MATCHES(peeker, pc, "\xc3") || MATCHES(peeker, pc, "\xc2") ||
	    MATCHES(peeker, pc, PUSH_RBP "\x48\x89\xe5") ||
	    MATCHES(peeker, pc, PUSH_RBP "\x48\x8b\xec"))
		return CODE_NO_FRAME;
	if (MATCHES(peeker, pc - 1, PUSH_RBP "\x48\x89\xe5") ||
	    MATCHES(peeker, pc - 1, PUSH_RBP "\x48\x8b\xec"))
		return CODE_FP_PUSHED;
	return CODE_UNKNOWN;
}

// As alloca and realignment do: sub %reg, %rsp; mov %reg, %rsp; or and $mask, %rsp.
static bool moves_sp_freely(const uint8_t *code)
{
	bool to_sp_from_register = (code[0] & ~4) == 0x48 && (code[2] & 0xc7) == 0xc4;
	bool from_fp = code[0] == 0x48 && code[2] == 0xec;
	return (to_sp_from_register && (code[1] == 0x29 || (code[1] == 0x89 && !from_fp))) ||
	       (code[0] == 0x48 && (code[1] & ~2) == 0x81 && code[2] == 0xe4);
}

// The constant of sub $size, %rsp, or 0.
static int32_t reserved_by(struct peeker *peeker, uintptr_t at)
{
	int8_t small = 0;
	int32_t large = 0;
	if (MATCHES(peeker, at, "\x48\x83\xc4\x80")) // add $-128, %rsp
		return 128;
	if (MATCHES(peeker, at, "\x48\x83\xec"))
		(void)peek(peeker, at + 3, &small, sizeof(small));
	else if (MATCHES(peeker, at, "\x48\x81\xec"))
		(void)peek(peeker, at + 3, &large, sizeof(large));
	return small + large;
}

// Searches bytes instead of decoding instructions. A chance match makes the caller more careful.
uint32_t code_locals_size(struct peeker *peeker, uintptr_t frame_set_up, uintptr_t end)
{
	uint32_t total = 0;
	bool complete = false;
	uint8_t code[3] = { 0 };
	if (end - frame_set_up > FUNCTION_SIZE_MAX)
		return LOCALS_VARY;
	for (uintptr_t next = frame_set_up; next < end; next++) {
		code[0] = code[1];
		code[1] = code[2];
		if (!peek(peeker, next, &code[2], 1) || moves_sp_freely(code))
			return LOCALS_VARY;
		if (complete || (code[0] & ~4) != 0x48)
			continue;
		uintptr_t at = next - 2;
		int32_t size = reserved_by(peeker, at), loop;
		bool in_prologue = at < frame_set_up + PROLOGUE_SIZE_MAX;
		// Stack clash protection reserves a page at a time: in a row, or in a loop that
		// follows lea -size(%rsp), %r11.
		if (in_prologue && MATCHES(peeker, at, "\x4c\x8d\x9c\x24") &&
		    peek(peeker, at + 4, &loop, sizeof(loop)) && loop <= -PAGE)
			total += -(uint32_t)loop - PAGE;
		// A single word later on only aligns the arguments of one call.
		if (size > WORD && !in_prologue)
			return LOCALS_VARY;
		if (size > 0 && in_prologue) {
			total += (uint32_t)size;
			complete = size != PAGE;
		}
	}
	return total;
}
