// Parses a frame description entry and its common entry, and runs their instructions.
#include "agent/unwind/cfi.h"

enum {
	CFA_NOP,
	CFA_SET_LOC,
	CFA_ADVANCE_LOC1,
	CFA_ADVANCE_LOC2,
	CFA_ADVANCE_LOC4,
	CFA_OFFSET_EXTENDED,
	CFA_RESTORE_EXTENDED,
	CFA_UNDEFINED,
	CFA_SAME_VALUE,
	CFA_REGISTER,
	CFA_REMEMBER_STATE,
	CFA_RESTORE_STATE,
	CFA_DEF_CFA,
	CFA_DEF_CFA_REGISTER,
	CFA_DEF_CFA_OFFSET,
	CFA_DEF_CFA_EXPRESSION,
	CFA_EXPRESSION,
	CFA_OFFSET_EXTENDED_SF,
	CFA_DEF_CFA_SF,
	CFA_DEF_CFA_OFFSET_SF,
	CFA_VAL_OFFSET,
	CFA_VAL_OFFSET_SF,
	CFA_VAL_EXPRESSION,
	CFA_GNU_ARGS_SIZE = 0x2e,
	CFA_GNU_NEGATIVE_OFFSET_EXTENDED,
	// These three hold their first operand in the low bits.
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
	CFA_OPERAND_BITS = 0x3f,
};

enum {
	ENTRY_SIZE_MAX = 1 << 20
};

static void open_entry(struct peeker *peeker, uintptr_t address, struct cursor *cursor_out)
{
	*cursor_out = (struct cursor){ peeker, address, UINTPTR_MAX, false };
	uint64_t size = cursor_unsigned(cursor_out, 4);
	cursor_out->broken |= size > ENTRY_SIZE_MAX;
	*cursor_out = cursor_split(cursor_out, size);
}

// Leaves the cursor at the initial instructions.
static bool read_common_entry(struct cfi_scratch *cfi)
{
	struct cursor *in = &cfi->common;
	uint64_t id = cursor_unsigned(in, 4), version = cursor_unsigned(in, 1);
	char letters[8] = { 0 };
	for (size_t i = 0; (letters[i] = (char)cursor_unsigned(in, 1)); i++)
		if (i == sizeof(letters) - 1)
			return false;
	cfi->code_factor = cursor_uleb(in);
	cfi->data_factor = (uint64_t)cursor_sleb(in);
	if (id != 0 || (version != 1 && version != 3) || cursor_uleb(in) != DWARF_PC)
		return false;

	cfi->pointer_encoding = 0;
	cfi->is_signal_frame = false;
	cfi->has_augmentation = letters[0] == 'z';
	if (!cfi->has_augmentation)
		return !letters[0] && !in->broken;
	struct cursor *data = &cfi->operand;
	*data = cursor_split(in, cursor_uleb(in));
	for (const char *letter = letters + 1; *letter; letter++) {
		if (*letter == 'R')
			cfi->pointer_encoding = (uint8_t)cursor_unsigned(data, 1);
		else if (*letter == 'P')
			(void)cursor_pointer(data, cursor_unsigned(data, 1) & ENCODING_FORMAT);
		else if (*letter == 'L')
			(void)cursor_unsigned(data, 1);
		else if (*letter == 'S')
			cfi->is_signal_frame = true;
		else
			break;
	}
	return !data->broken;
}

static struct place place_of(int how, uint64_t base, uint64_t offset)
{
	if ((int64_t)offset != (int16_t)offset || base >= BASE_NONE)
		return (struct place){ PLACE_UNSUPPORTED };
	return (struct place){ how, (uint8_t)base, (int16_t)offset };
}

static bool read_formula(struct cfi_scratch *cfi, struct cursor *in, uintptr_t pc, bool after_cfa,
			 struct formula *formula_out)
{
	cfi->operand = cursor_split(in, cursor_uleb(in));
	return expression_reduce(&cfi->operand, pc, after_cfa, &cfi->stack, formula_out);
}

static struct place read_place(struct cfi_scratch *cfi, struct cursor *in, uint8_t op, uintptr_t pc)
{
	struct formula formula;
	uint64_t other;
	switch (op) {
	case CFA_OFFSET:
	case CFA_OFFSET_EXTENDED:
		return place_of(PLACE_MEMORY, BASE_CFA, cursor_uleb(in) * cfi->data_factor);
	case CFA_OFFSET_EXTENDED_SF:
		return place_of(PLACE_MEMORY, BASE_CFA, cursor_sleb(in) * cfi->data_factor);
	case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
		return place_of(PLACE_MEMORY, BASE_CFA, -cursor_uleb(in) * cfi->data_factor);
	case CFA_VAL_OFFSET:
		return place_of(PLACE_VALUE, BASE_CFA, cursor_uleb(in) * cfi->data_factor);
	case CFA_VAL_OFFSET_SF:
		return place_of(PLACE_VALUE, BASE_CFA, cursor_sleb(in) * cfi->data_factor);
	case CFA_REGISTER:
		other = cursor_uleb(in);
		return place_of(PLACE_VALUE, other < DWARF_REGISTERS ? other : BASE_NONE, 0);
	case CFA_EXPRESSION:
	case CFA_VAL_EXPRESSION:
		if (!read_formula(cfi, in, pc, true, &formula) || formula.indirect ||
		    formula.index != BASE_NONE)
			return (struct place){ PLACE_UNSUPPORTED };
		return place_of(op == CFA_EXPRESSION ? PLACE_MEMORY : PLACE_VALUE, formula.base,
				(uint64_t)formula.offset);
	case CFA_UNDEFINED:
		return (struct place){ PLACE_UNDEFINED };
	case CFA_SAME_VALUE:
	case CFA_RESTORE:
	case CFA_RESTORE_EXTENDED:
		return (struct place){ PLACE_UNCHANGED };
	default:
		in->broken = true;
		return (struct place){ PLACE_UNSUPPORTED };
	}
}

static void define_register(struct cfi_scratch *cfi, struct cursor *in, uint8_t op, uint64_t number,
			    uintptr_t pc, struct row *row)
{
	struct place place = read_place(cfi, in, op, pc);
	bool restore = op == CFA_RESTORE || op == CFA_RESTORE_EXTENDED;
	for (size_t i = 0; i < KEPT_REGISTERS; i++)
		if (kept_register[i] == number)
			row->kept[i] = restore ? cfi->initial.kept[i] : place;
}

static void define_cfa(struct cfi_scratch *cfi, struct cursor *in, uint8_t op, struct rule *rule)
{
	struct formula *cfa = &rule->row.cfa;
	uint64_t base = cfa->indirect ? BASE_NONE : cfa->base, offset = (uint64_t)cfa->offset;
	if (op != CFA_DEF_CFA_OFFSET && op != CFA_DEF_CFA_OFFSET_SF)
		base = cursor_uleb(in);
	if (op == CFA_DEF_CFA || op == CFA_DEF_CFA_OFFSET)
		offset = cursor_uleb(in);
	else if (op != CFA_DEF_CFA_REGISTER)
		offset = cursor_sleb(in) * cfi->data_factor;
	if (base == DWARF_FP && cfa->base != DWARF_FP)
		rule->frame_set_up = cfi->location;
	if (base >= DWARF_REGISTERS || (int64_t)offset != (int32_t)offset)
		base = BASE_NONE;
	*cfa = (struct formula){ (int32_t)offset, .base = (uint8_t)base, .index = BASE_NONE };
}

// Runs instructions until they describe code after `pc`.
static bool run(struct cfi_scratch *cfi, struct cursor *in, uintptr_t pc, struct rule *rule)
{
	struct row *row = &rule->row;
	while (cursor_has_more(in) && cfi->location <= pc) {
		uint8_t byte = (uint8_t)cursor_unsigned(in, 1), low = byte & CFA_OPERAND_BITS;
		uint8_t op = byte == low ? byte : byte - low;
		switch (op) {
		case CFA_NOP:
			break;
		case CFA_GNU_ARGS_SIZE:
			(void)cursor_uleb(in);
			break;
		case CFA_SET_LOC:
			cfi->location = cursor_pointer(in, cfi->pointer_encoding);
			break;
		case CFA_ADVANCE_LOC:
			cfi->location += low * cfi->code_factor;
			break;
		case CFA_ADVANCE_LOC1:
		case CFA_ADVANCE_LOC2:
		case CFA_ADVANCE_LOC4:
			cfi->location += cfi->code_factor *
					 cursor_unsigned(in, (size_t)1 << (op - CFA_ADVANCE_LOC1));
			break;
		case CFA_REMEMBER_STATE:
			if (cfi->depth == sizeof(cfi->remembered) / sizeof(*row))
				return false;
			cfi->remembered[cfi->depth++] = *row;
			break;
		case CFA_RESTORE_STATE:
			if (cfi->depth == 0)
				return false;
			*row = cfi->remembered[--cfi->depth];
			break;
		case CFA_DEF_CFA:
		case CFA_DEF_CFA_SF:
		case CFA_DEF_CFA_REGISTER:
		case CFA_DEF_CFA_OFFSET:
		case CFA_DEF_CFA_OFFSET_SF:
			define_cfa(cfi, in, op, rule);
			break;
		case CFA_DEF_CFA_EXPRESSION:
			if (!read_formula(cfi, in, pc, false, &row->cfa))
				row->cfa.base = BASE_NONE;
			break;
		default:
			define_register(cfi, in, op, op == byte - low ? low : cursor_uleb(in), pc,
					row);
		}
	}
	return !in->broken;
}

void cfi_read_rule(struct peeker *peeker, uintptr_t entry, uintptr_t pc, struct cfi_scratch *cfi,
		   struct rule *rule)
{
	*rule = (struct rule){ .row.cfa = { .base = BASE_NONE, .index = BASE_NONE } };
	struct cursor *in = &cfi->entry;
	open_entry(peeker, entry, in);
	uintptr_t common = in->at;
	common -= cursor_unsigned(in, 4);
	if (in->broken)
		return;
	open_entry(peeker, common, &cfi->common);
	if (!read_common_entry(cfi))
		return;
	// The common instructions go first, while they are still in the peeker's buffer.
	cfi->initial = rule->row;
	cfi->depth = 0;
	cfi->location = 0;
	if (!run(cfi, &cfi->common, pc, rule))
		return;
	cfi->initial = rule->row;

	rule->function = cfi->location = cursor_pointer(in, cfi->pointer_encoding);
	uint64_t size = cursor_pointer(in, cfi->pointer_encoding & ENCODING_FORMAT);
	if (cfi->has_augmentation)
		(void)cursor_split(in, cursor_uleb(in));
	if (pc < rule->function || pc - rule->function >= size || !run(cfi, in, pc, rule))
		return;
	rule->function_size = (uint32_t)size;
	if (cfi->is_signal_frame && rule->row.cfa.indirect)
		rule->kind = RULE_SIGNAL;
	else if (rule->row.kept[KEPT_PC].how == PLACE_UNDEFINED)
		rule->kind = RULE_OUTERMOST;
	else
		rule->kind = RULE_ROW;
}
