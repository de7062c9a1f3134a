// Follows libdw's unwind rules, and reads the little machine code that a safe point depends on.
#include "trigger/load/frames.h"

#include <dwarf.h>

enum {
	DWARF_SP = 7,
	DWARF_PC = 16,
	REGISTER_COUNT,
	FRAMES_MAX = 2048,
	OPERANDS_MAX = 8,
	WINDOW_SIZE = 4096,
	QUICK_FETCH_MAX = 512 << 10
};

struct registers {
	uint64_t values[REGISTER_COUNT];
	uint32_t known;
};

struct walk {
	struct program *program;
	struct registers now;
	uint64_t cfa, window_start;
	uint8_t window[WINDOW_SIZE];
};

static bool stack_read(struct walk *walk, uint64_t address, uint64_t *value_out)
{
	uint64_t offset = address % WINDOW_SIZE, start = address - offset;
	if (!start || offset > WINDOW_SIZE - sizeof(*value_out))
		return false;
	if (start != walk->window_start)
		walk->window_start =
			program_read(walk->program, start, walk->window, WINDOW_SIZE) ? start : 0;
	memcpy(value_out, walk->window + offset, sizeof(*value_out));
	return walk->window_start != 0;
}

static bool register_read(const struct walk *walk, uint64_t number, uint64_t offset,
			  uint64_t *value_out)
{
	if (number >= REGISTER_COUNT || !(walk->now.known >> number & 1))
		return false;
	*value_out = walk->now.values[number] + offset;
	return true;
}

// `top` is the last operand. Returns how the number of operands changes, or OPERANDS_MAX.
static int operate(struct walk *walk, const Dwarf_Op *op, uint64_t *top)
{
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return register_read(walk, op->atom - DW_OP_breg0, op->number, top + 1)
			       ? 1
			       : OPERANDS_MAX;
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return top[1] = op->atom - DW_OP_lit0, 1;
	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		return top[1] = walk->cfa, 1;
	case DW_OP_bregx:
	case DW_OP_regx:
		return register_read(walk, op->number, op->atom == DW_OP_bregx ? op->number2 : 0,
				     top + 1)
			       ? 1
			       : OPERANDS_MAX;
	case DW_OP_deref:
		return stack_read(walk, *top, top) ? 0 : OPERANDS_MAX;
	case DW_OP_plus_uconst:
		return *top += op->number, 0;
	case DW_OP_stack_value:
		return 0;
	case DW_OP_plus:
		return top[-1] += *top, -1;
	case DW_OP_and:
		return top[-1] &= *top, -1;
	case DW_OP_ge:
		return top[-1] = (int64_t)top[-1] >= (int64_t)*top, -1;
	case DW_OP_shl:
		return top[-1] <<= *top % 64, -1;
	default:
		return OPERANDS_MAX;
	}
}

// Knows the operations that compilers and linkers use for frames.
static bool evaluate(struct walk *walk, const Dwarf_Op *ops, size_t count, uint64_t *value_out)
{
	// Two spare places below, and one above, so that no operation needs a check of its own.
	uint64_t operands[OPERANDS_MAX + 3] = { 0 };
	int depth = 0;
	for (size_t i = 0; i < count; i++) {
		depth += operate(walk, &ops[i], &operands[depth + 1]);
		if (depth < 1 || depth >= OPERANDS_MAX)
			return false;
	}
	*value_out = operands[depth + 1];
	return depth > 0;
}

// Steps to the caller, or returns false with the reason in *end.
static bool step(struct walk *walk, Dwarf_Frame *rules, struct frame *frame, enum frames_end *end)
{
	bool is_signal;
	Dwarf_Op *ops, storage[3];
	size_t count;
	if (dwarf_frame_info(rules, NULL, NULL, &is_signal) != DWARF_PC)
		return false;
	if (is_signal)
		return *end = FRAMES_SIGNAL, false;
	if (dwarf_frame_register(rules, DWARF_PC, storage, &ops, &count) == 0 && !count && ops)
		return *end = FRAMES_WHOLE, false;
	if (dwarf_frame_cfa(rules, &ops, &count) != 0 || !evaluate(walk, ops, count, &walk->cfa) ||
	    walk->cfa <= walk->now.values[DWARF_SP])
		return false;

	struct registers caller = walk->now;
	for (int number = 0; number < REGISTER_COUNT; number++) {
		if (dwarf_frame_register(rules, number, storage, &ops, &count) != 0)
			return false;
		if (!count)
			continue;
		uint8_t last = ops[count - 1].atom;
		uint64_t *value = &caller.values[number];
		bool known = evaluate(walk, ops, count, value);
		if (known && last != DW_OP_stack_value && last != DW_OP_regx) {
			if (number == DWARF_PC)
				frame->return_slot = *value;
			known = stack_read(walk, *value, value);
		}
		caller.known = (caller.known & ~(1U << number)) | (uint32_t)known << number;
	}
	caller.values[DWARF_SP] = walk->cfa;
	caller.known |= 1U << DWARF_SP;
	if (!(caller.known >> DWARF_PC & 1))
		return false;
	walk->now = caller;
	return true;
}

static void walk_from(struct program *program, struct registers registers, struct frames *frames)
{
	struct walk walk = { .program = program, .now = registers };
	frames->items.size = 0;
	frames->end = FRAMES_STUCK;
	bool stepped = true;
	for (int depth = 0; stepped && depth < FRAMES_MAX; depth++) {
		frames->last_sp = walk.now.values[DWARF_SP];
		struct frame frame = { .address = walk.now.values[DWARF_PC] - (depth > 0) };
		struct image *image = frame.image = program_image_at(program, frame.address);
		SCOPED_FREE Dwarf_Frame *rules = NULL;
		if (image && !image->elf && range_size(image->unwind_index) > QUICK_FETCH_MAX / 8)
			frames->end = FRAMES_DEFERRED;
		else if (image && image_cfi(image))
			(void)dwarf_cfi_addrframe(image->cfi, frame.address, &rules);
		stepped = rules && step(&walk, rules, &frame, &frames->end);
		bytes_append(&frames->items, &frame, sizeof(frame));
	}
}

void frames_walk(struct program *program, const struct user_regs_struct *registers,
		 struct frames *frames)
{
	const struct user_regs_struct *r = registers;
	walk_from(program,
		  (struct registers){ { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp,
					r->rsp, r->r8, r->r9, r->r10, r->r11, r->r12, r->r13,
					r->r14, r->r15, r->rip },
				      UINT32_MAX },
		  frames);
}

void frames_walk_blocked(struct program *program, uint64_t pc, uint64_t sp, struct frames *frames)
{
	walk_from(program,
		  (struct registers){ { [DWARF_SP] = sp, [DWARF_PC] = pc },
				      1U << DWARF_SP | 1U << DWARF_PC },
		  frames);
}

bool code_returns_from_signal(const struct program *program, uint64_t address)
{
	// mov $SYS_rt_sigreturn, %rax; syscall
	static const uint8_t expected[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };
	uint8_t code[sizeof(expected)];
	return program_read(program, address, code, sizeof(code)) &&
	       memcmp(code, expected, sizeof(code)) == 0;
}

// Any byte is taken as the start of an instruction, which finds too much but misses nothing.
void code_jump_targets(struct image *image, struct range function, struct bytes *functions)
{
	uint64_t size = range_size(function);
	const uint8_t *code = image_bytes(image, function.start, size);
	for (uint64_t at = 1; code && at < size; at++) {
		uint8_t opcode = code[at - 1];
		bool far = opcode == 0xe9 || (at > 1 && code[at - 2] == 0x0f && opcode >> 4 == 0x8);
		int32_t distance = code[at] - (code[at] > INT8_MAX ? 256 : 0);
		if (far && at + sizeof(distance) <= size)
			memcpy(&distance, code + at, sizeof(distance));
		else if (opcode != 0xeb && opcode >> 4 != 0x7)
			continue;
		uint64_t target =
			function.start + at + (far ? sizeof(distance) : 1) + (uint64_t)distance;
		struct range reached = image_function(image, target);
		if (reached.start == target && !range_holds(function, target))
			bytes_append(functions, &reached, sizeof(reached));
	}
}

void code_chosen_routines(const struct program *program, struct image *image,
			  struct bytes *addresses)
{
	uint64_t size = range_size(image->plt_relocations), address;
	const uint8_t *table = image_bytes(image, image->plt_relocations.start, size);
	Elf64_Rela relocation;
	for (uint64_t at = 0; table && at + sizeof(relocation) <= size; at += sizeof(relocation)) {
		memcpy(&relocation, table + at, sizeof(relocation));
		if (ELF64_R_TYPE(relocation.r_info) == R_X86_64_IRELATIVE &&
		    program_read(program, image->bias + relocation.r_offset, &address,
				 sizeof(address)))
			bytes_append(addresses, &address, sizeof(address));
	}
}
