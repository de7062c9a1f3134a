// Applies a rule in full, to every register that outlives a call.
#include "agent/unwind/lookup.h"
#include "agent/unwind/step.h"

static enum step lacking_register(const struct walk *walk)
{
	return walk->lost_registers ? STEP_AGAIN : STEP_CUT;
}

static enum step leave_signal_frame(struct walk *walk)
{
	struct frame *frame = &walk->frame;
	uintptr_t saved = frame->registers[DWARF_SP] + offsetof(ucontext_t, uc_mcontext.gregs);
	uintptr_t sp = 0;
	// The stack pointer goes last, as it decides which stack is read in place.
	for (unsigned i = 0; i < DWARF_REGISTERS; i++)
		if (!walk_read(walk, saved + context_register[i] * WORD,
			       i == DWARF_SP ? &sp : &frame->registers[i]))
			return STEP_CUT;
	frame->registers[DWARF_SP] = sp;
	frame->known = (1U << DWARF_REGISTERS) - 1;
	frame->interrupted = true;
	walk->lost_registers = false;
	return STEP_ON;
}

static enum step find_cfa(struct walk *walk, const struct formula *formula, uintptr_t *cfa_out)
{
	const struct frame *frame = &walk->frame;
	bool indexed = formula->index != BASE_NONE;
	if (formula->base >= DWARF_REGISTERS)
		return STEP_CUT;
	if (!frame_knows(frame, formula->base) || (indexed && !frame_knows(frame, formula->index)))
		return lacking_register(walk);
	*cfa_out = frame->registers[formula->base] + (uintptr_t)formula->offset;
	if (indexed)
		*cfa_out += frame->registers[formula->index] * formula->scale;
	if (formula->indirect && !walk_read(walk, *cfa_out, cfa_out))
		return STEP_CUT;
	*cfa_out += (uintptr_t)formula->addend;
	return STEP_ON;
}

static bool find_register(struct walk *walk, struct place place, unsigned number, uintptr_t cfa,
			  uintptr_t *value_out)
{
	// In a realigned frame, GCC's rules go on using the frame pointer after it has been popped.
	const uintptr_t *registers = walk->frame.registers;
	if (walk->frame.interrupted && place.how == PLACE_MEMORY && place.base == DWARF_FP &&
	    (registers[DWARF_FP] < registers[DWARF_SP] || registers[DWARF_FP] >= cfa))
		place.how = PLACE_UNCHANGED;
	if (place.how == PLACE_UNCHANGED && number != DWARF_PC)
		place = (struct place){ PLACE_VALUE, number == DWARF_SP ? BASE_CFA : number, 0 };
	if ((place.how != PLACE_MEMORY && place.how != PLACE_VALUE) ||
	    (place.base != BASE_CFA && !frame_knows(&walk->frame, place.base)))
		return false;
	*value_out =
		(place.base == BASE_CFA ? cfa : registers[place.base]) + (uintptr_t)place.offset;
	return place.how == PLACE_VALUE || walk_read(walk, *value_out, value_out);
}

static enum step apply(struct walk *walk, const struct row *row)
{
	struct frame *frame = &walk->frame;
	uintptr_t cfa, *caller = walk->workspace->caller;
	enum step step = find_cfa(walk, &row->cfa, &cfa);
	if (step != STEP_ON)
		return step;
	// Saved registers lie lowest on the stack, so in this order one window serves them all.
	uint32_t known = 0;
	for (size_t i = KEPT_REGISTERS; i-- > 0;)
		if (find_register(walk, row->kept[i], kept_register[i], cfa, &caller[i]))
			known |= 1U << kept_register[i];
	if (!(known >> DWARF_PC & known >> DWARF_SP & 1))
		return lacking_register(walk);
	// Only code that switches stacks, such as longjmp, has a rule for the stack pointer.
	if (row->kept[KEPT_SP].how == PLACE_UNCHANGED &&
	    cfa < frame->registers[DWARF_SP] + (frame->interrupted ? 0 : WORD))
		return STEP_CUT;
	for (size_t i = 0; i < KEPT_REGISTERS; i++)
		frame->registers[kept_register[i]] = caller[i];
	frame->known = known;
	frame->interrupted = false;
	return STEP_ON;
}

static OWN_FRAME enum step apply_without_frame_pointer(struct walk *walk, const struct rule *found)
{
	struct rule rule = *found; // The search looks up other rules.
	return recover_frame_pointer(walk, &rule) ? apply(walk, &rule.row) : STEP_CUT;
}

enum step step_full(struct walk *walk)
{
	struct frame *frame = &walk->frame;
	uintptr_t pc = frame->registers[DWARF_PC];
	if (frame->interrupted && pc >= STACK_MARK_END)
		*walk->next++ = pc;
	if (!walk_workspace(walk))
		return STEP_CUT;
	bool lacks_fp = !walk->own_thread && !frame_knows(frame, DWARF_FP);
	const struct rule *rule =
		lookup_rule(walk->tables, walk->workspace, pc,
			    frame->interrupted ? LOOKUP_INSTRUCTION : LOOKUP_RETURN,
			    walk->thorough || lacks_fp);
	if (rule->kind == RULE_JUNK)
		return STEP_CUT;
	// A handler returns to the first instruction of the code that ends a signal.
	if (!frame->interrupted)
		*walk->next++ = rule->kind == RULE_SIGNAL ? pc : pc - 1;

	switch (rule->kind) {
	case RULE_OUTERMOST:
		return STEP_WHOLE;
	case RULE_SIGNAL:
		return leave_signal_frame(walk);
	case RULE_ROW:
		if (lacks_fp && rule->row.cfa.base == DWARF_FP)
			return apply_without_frame_pointer(walk, rule);
		return apply(walk, &rule->row);
	default:
		return step_guess(walk);
	}
}
