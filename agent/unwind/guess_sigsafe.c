// Finds callers without the unwind data or the registers that would prove them. Stacks are littered
// with the return addresses of finished calls, so each guess is checked against the call that
// precedes the address, and a doubtful one cuts the stack.
#include "agent/unwind/cache.h"
#include "agent/unwind/code.h"
#include "agent/unwind/lookup.h"
#include "agent/unwind/step.h"

enum {
	FRAME_SIZE_MAX = 1 << 20,
	FRAMELESS_FUNCTION_SIZE_MAX = 1 << 14,
	SCAN_SIZE_MAX = 1 << 17,
};

static const struct rule *rule_at(struct walk *walk, uintptr_t pc, enum lookup_purpose purpose)
{
	return lookup_rule(walk->tables, walk->workspace, pc, purpose, true);
}

// A call through a stub could have gone anywhere, so it counts as indirect.
static enum call_kind call_before(struct walk *walk, uintptr_t address, uintptr_t *target_out)
{
	struct peeker *peeker = &walk->workspace->peeker;
	if (address < PAGE || address >> ADDRESS_BITS)
		return CALL_NONE;
	enum call_kind kind = code_call_before(peeker, address, target_out);
	return kind == CALL_DIRECT && code_is_stub(peeker, *target_out) ? CALL_INDIRECT : kind;
}

static enum step return_through(struct walk *walk, uintptr_t slot, bool restores_fp)
{
	struct frame *frame = &walk->frame;
	uintptr_t pc, fp = frame->registers[DWARF_FP];
	if ((restores_fp && !walk_read(walk, slot - WORD, &fp)) || !walk_read(walk, slot, &pc))
		return STEP_CUT;
	frame->known &= 1U << DWARF_FP;
	frame_set(frame, DWARF_PC, pc);
	frame_set(frame, DWARF_SP, slot + WORD);
	if (restores_fp)
		frame_set(frame, DWARF_FP, fp);
	frame->interrupted = false;
	walk->lost_registers = false;
	return STEP_ON;
}

// If the call went to a function with unwind data, the record is that function's, and following
// it would leave the function out.
static bool may_have_called_bare_code(struct walk *walk, uintptr_t return_address)
{
	uint32_t unused;
	uintptr_t target;
	uint64_t hash = hash_mix(~return_address, 0);
	if (hint_find(walk->tables, hash, &unused))
		return true;
	enum call_kind kind = call_before(walk, return_address, &target);
	if (kind == CALL_NONE)
		return rule_at(walk, return_address, LOOKUP_RETURN)->kind == RULE_SIGNAL;
	if (kind == CALL_DIRECT && rule_at(walk, target, LOOKUP_INSTRUCTION)->kind != RULE_MISSING)
		return false;
	hint_add(walk->tables, hash, 0);
	return true;
}

static enum step follow_frame_pointer(struct walk *walk)
{
	const struct frame *frame = &walk->frame;
	uintptr_t fp = frame->registers[DWARF_FP], return_address, link;
	if (!frame_knows(frame, DWARF_FP) || fp % WORD ||
	    fp - frame->registers[DWARF_SP] > FRAME_SIZE_MAX || !walk_read(walk, fp, &link) ||
	    !walk_read(walk, fp + WORD, &return_address) ||
	    !may_have_called_bare_code(walk, return_address))
		return STEP_CUT;
	return return_through(walk, fp + WORD, true);
}

enum step step_guess(struct walk *walk)
{
	const struct frame *frame = &walk->frame;
	if (!frame->interrupted)
		return follow_frame_pointer(walk);

	// An interrupted function may not have a frame yet, or any more, or ever.
	uintptr_t pc = frame->registers[DWARF_PC], sp = frame->registers[DWARF_SP], top, target;
	switch (code_position(&walk->workspace->peeker, pc)) {
	case CODE_AFTER_CLONE:
		if (frame_knows(frame, DWARF_RESULT) && frame->registers[DWARF_RESULT] == 0)
			return STEP_WHOLE;
		return return_through(walk, sp, false);
	case CODE_NO_FRAME:
		return return_through(walk, sp, false);
	case CODE_FP_PUSHED:
		return return_through(walk, sp + WORD, true);
	case CODE_UNKNOWN:
		break;
	}
	enum call_kind kind =
		walk_read(walk, sp, &top) ? call_before(walk, top, &target) : CALL_NONE;
	if (kind == CALL_DIRECT && pc - target < FRAMELESS_FUNCTION_SIZE_MAX &&
	    code_position(&walk->workspace->peeker, target) != CODE_NO_FRAME &&
	    rule_at(walk, target, LOOKUP_INSTRUCTION)->kind == RULE_MISSING)
		return return_through(walk, sp, false);
	if (kind == CALL_INDIRECT && rule_at(walk, top, LOOKUP_RETURN)->kind == RULE_ROW)
		return STEP_CUT;
	return follow_frame_pointer(walk);
}

enum evidence {
	NOT_A_RECORD,
	CALLS_ANOTHER, // Which may have passed control on with a jump.
	CALLS_UNKNOWN,
	CALLS_THIS,
};

static enum evidence weigh_record(struct walk *walk, uintptr_t fp, uintptr_t function)
{
	uintptr_t link, return_address, target;
	if (!walk_read(walk, fp, &link) || !walk_read(walk, fp + WORD, &return_address) ||
	    return_address - fp + FRAME_SIZE_MAX < 2 * FRAME_SIZE_MAX) // A pointer into the stack.
		return NOT_A_RECORD;
	const struct rule *caller = rule_at(walk, return_address, LOOKUP_RETURN);
	if (caller->kind == RULE_SIGNAL)
		return CALLS_UNKNOWN;
	if (caller->kind == RULE_JUNK ||
	    (caller->kind == RULE_ROW && caller->row.cfa.base == DWARF_FP && link <= fp))
		return NOT_A_RECORD;
	if (call_before(walk, return_address, &target) != CALL_DIRECT)
		return CALLS_UNKNOWN;
	return target == function ? CALLS_THIS : CALLS_ANOTHER;
}

// From the frame pointer down to the stack pointer, if the function leaves that alone after its
// prologue.
static size_t fixed_frame_size(struct walk *walk, const struct rule *rule)
{
	int pushed = 0;
	for (size_t i = 0; i < KEPT_REGISTERS; i++) {
		const struct place *place = &rule->row.kept[i];
		int depth = -place->offset - (place->base == BASE_CFA ? FRAME_RECORD : 0);
		if (place->how == PLACE_MEMORY && depth > pushed)
			pushed = depth;
	}
	if (!rule->frame_set_up)
		return (size_t)pushed;
	return (size_t)pushed + code_locals_size(&walk->workspace->peeker, rule->frame_set_up,
						 walk->frame.registers[DWARF_PC]);
}

// Returns 0 unless a record stands out.
static uintptr_t scan_for_record(struct walk *walk, uintptr_t from, uintptr_t function)
{
	uintptr_t only = 0, word;
	bool is_first = true;
	for (uintptr_t fp = from; fp < from + SCAN_SIZE_MAX && walk_read(walk, fp, &word);
	     fp += FRAME_RECORD) {
		enum evidence evidence = weigh_record(walk, fp, function);
		if (evidence == CALLS_THIS)
			return fp;
		if (evidence == CALLS_UNKNOWN && is_first)
			only = fp;
		is_first &= evidence == NOT_A_RECORD;
		if (evidence != NOT_A_RECORD && walk->workspace->found.rule.kind == RULE_OUTERMOST)
			break;
	}
	return only;
}

bool recover_frame_pointer(struct walk *walk, const struct rule *rule)
{
	// The calling convention aligns frame records.
	const uintptr_t alignment = FRAME_RECORD - 1;
	uintptr_t sp = walk->frame.registers[DWARF_SP];
	uintptr_t fp = (sp + fixed_frame_size(walk, rule) + alignment) & ~alignment;
	enum evidence evidence = weigh_record(walk, fp, rule->function);
	if (evidence == NOT_A_RECORD)
		fp = scan_for_record(walk, fp, rule->function);
	if (fp)
		frame_set(&walk->frame, DWARF_FP, fp);
	return fp != 0;
}
