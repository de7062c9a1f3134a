// Finds callers without the unwind data or the registers that would prove them. Stacks are littered
// with the return addresses of finished calls, so each guess is checked against the call that
// precedes the address, and a doubtful one cuts the stack.
#include "agent/unwind/cache.h"
#include "agent/unwind/code.h"
#include "agent/unwind/lookup.h"
#include "agent/unwind/modules.h"
#include "agent/unwind/step.h"

enum {
	FRAME_SIZE_MAX = 1 << 20,
	FRAMELESS_FUNCTION_SIZE_MAX = 1 << 14,
	SCAN_SIZE_MAX = 1 << 18,
	PUSHED_ARGUMENTS_MAX = 8 * WORD,
};

static const struct rule *rule_at(struct walk *walk, uintptr_t pc, enum lookup_purpose purpose)
{
	return lookup_rule(walk->tables, walk->workspace, pc, purpose, true);
}

// A call to a stub counts as one to where the stub leads.
static enum call_kind call_before(struct walk *walk, uintptr_t address, uintptr_t *target_out)
{
	struct peeker *peeker = &walk->workspace->peeker;
	if (address < PAGE || address >> ADDRESS_BITS)
		return CALL_NONE;
	enum call_kind kind = code_call_before(peeker, address, target_out);
	if (kind == CALL_DIRECT)
		*target_out = code_skip_stub(peeker, *target_out);
	return kind;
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
	frame->guessed_sp = slot + WORD;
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

// The thread's own stack is read in place, but the program may since have put a guard page in it.
static bool record_is_readable(const struct frame *frame, uintptr_t fp)
{
	uintptr_t last = fp + WORD;
	return page_start(last) == page_start(frame->registers[DWARF_SP]) ||
	       (page_is_readable(last) &&
		(page_start(fp) == page_start(last) || page_is_readable(fp)));
}

static enum step follow_frame_pointer(struct walk *walk)
{
	const struct frame *frame = &walk->frame;
	uintptr_t fp = frame->registers[DWARF_FP], return_address, link;
	if (!frame_knows(frame, DWARF_FP) || fp % WORD ||
	    fp - frame->registers[DWARF_SP] > FRAME_SIZE_MAX || !record_is_readable(frame, fp) ||
	    !walk_read(walk, fp, &link) || !walk_read(walk, fp + WORD, &return_address) ||
	    !may_have_called_bare_code(walk, return_address))
		return STEP_CUT;
	return return_through(walk, fp + WORD, true);
}

enum step step_guess(struct walk *walk)
{
	const struct frame *frame = &walk->frame;
	if (!frame->interrupted) {
		enum step step = follow_frame_pointer(walk);
		// Data can look like a call, so a guess that leads nowhere is taken back.
		walk->next -= step == STEP_CUT && frame->guessed_sp == frame->registers[DWARF_SP];
		return step;
	}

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

static bool is_record(struct walk *walk, uintptr_t fp)
{
	uintptr_t link, return_address;
	if (!walk_read(walk, fp, &link) || !walk_read(walk, fp + WORD, &return_address))
		return false;
	const struct rule *caller = rule_at(walk, return_address, LOOKUP_RETURN);
	return caller->kind != RULE_JUNK &&
	       (caller->kind != RULE_ROW || caller->row.cfa.base != DWARF_FP || link > fp);
}

// Finds the record of a call to this very function. Of several, all but one may be left from
// finished calls, and there is no telling which.
static uintptr_t search_for_record(struct walk *walk, uintptr_t from, const struct rule *rule)
{
	// A frame that GCC has realigned holds a copy of the return address, below the original.
	unsigned allowed = rule->row.cfa.indirect ? 2 : 1;
	uintptr_t found = 0, word, target;
	for (uintptr_t fp = from; fp < from + SCAN_SIZE_MAX && walk_read(walk, fp + WORD, &word);
	     fp += FRAME_RECORD) {
		if (call_before(walk, word, &target) != CALL_DIRECT || target != rule->function)
			continue;
		if (allowed-- == 0)
			return 0;
		found = found ? found : fp;
	}
	return found && is_record(walk, found) ? found : 0;
}

static size_t saved_registers_size(const struct row *row)
{
	int size = 0;
	for (size_t i = 0; i < KEPT_REGISTERS; i++) {
		const struct place *place = &row->kept[i];
		int depth = -place->offset - (place->base == BASE_CFA ? FRAME_RECORD : 0);
		if (place->how == PLACE_MEMORY && depth > size)
			size = depth;
	}
	return (size_t)size;
}

static uint32_t locals_size(struct walk *walk, const struct rule *rule)
{
	// The cold part of a function starts with a frame that another part has made.
	if (rule->frame_set_up <= rule->function)
		return LOCALS_VARY;
	uint32_t size;
	uint64_t hash = hash_mix(hash_mix(modules_stamp(), rule->frame_set_up), 0);
	if (!hint_find(walk->tables, hash, &size)) {
		size = code_locals_size(&walk->workspace->peeker, rule->frame_set_up,
					rule->function + rule->function_size);
		hint_add(walk->tables, hash, size);
	}
	return size;
}

bool recover_frame_pointer(struct walk *walk, const struct rule *rule)
{
	const uintptr_t alignment = FRAME_RECORD - 1; // By the calling convention.
	uint32_t locals = locals_size(walk, rule);
	uintptr_t lowest = walk->frame.registers[DWARF_SP] + saved_registers_size(&rule->row);
	lowest = (lowest + (locals == LOCALS_VARY ? 0 : locals) + alignment) & ~alignment;
	// Where the prologue says that the record is, any will do.
	uintptr_t fp = 0;
	for (size_t pushed = 0; locals != LOCALS_VARY && !fp && pushed <= PUSHED_ARGUMENTS_MAX;
	     pushed += FRAME_RECORD)
		fp = is_record(walk, lowest + pushed) ? lowest + pushed : 0;
	fp = fp ? fp : search_for_record(walk, lowest, rule);
	if (fp)
		frame_set(&walk->frame, DWARF_FP, fp);
	return fp != 0;
}
