// Runs DWARF expressions on formulas in place of numbers. That covers what linkers write for PLT
// stubs, compilers for realigned stacks, and OpenSSL for its assembly.
#include "agent/unwind/expression.h"

enum {
	OP_DEREF = 0x06,
	OP_CONST1U = 0x08,
	OP_CONST8S = 0x0f,
	OP_CONSTU = 0x10,
	OP_CONSTS = 0x11,
	OP_AND = 0x1a,
	OP_MINUS = 0x1c,
	OP_MUL = 0x1e,
	OP_PLUS = 0x22,
	OP_PLUS_UCONST = 0x23,
	OP_SHL = 0x24,
	OP_GE = 0x2a,
	OP_LIT0 = 0x30,
	OP_LIT31 = 0x4f,
	OP_BREG0 = 0x70,
};

static bool set(struct formula *value, uint8_t base, int64_t offset)
{
	*value = (struct formula){ .base = base, .index = BASE_NONE, .offset = (int32_t)offset };
	return offset == value->offset;
}

static bool is_constant(const struct formula *value)
{
	return value->base == BASE_NONE && value->index == BASE_NONE && !value->indirect;
}

static bool add_constant(struct formula *value, int64_t constant)
{
	int32_t *term = value->indirect ? &value->addend : &value->offset;
	return !__builtin_add_overflow(*term, constant, term);
}

static bool add(struct formula *left, const struct formula *right)
{
	if (is_constant(right))
		return add_constant(left, right->offset);
	if (left->indirect || right->indirect || left->index != BASE_NONE ||
	    right->base != BASE_NONE)
		return false;
	left->index = right->index;
	left->scale = right->scale;
	return add_constant(left, right->offset);
}

static bool multiply(struct formula *value, int64_t factor)
{
	if (is_constant(value))
		return set(value, BASE_NONE, value->offset * factor);
	if (value->indirect || value->index != BASE_NONE || factor < 0 || factor > UINT8_MAX)
		return false;
	value->index = value->base;
	value->base = BASE_NONE;
	value->scale = (uint8_t)factor;
	return !__builtin_mul_overflow(value->offset, factor, &value->offset);
}

static bool combine(uint8_t op, struct formula *left, const struct formula *right, uintptr_t pc)
{
	if (op == OP_PLUS)
		return add(left, right);
	if (!is_constant(right))
		return false;
	int64_t operand = right->offset;
	switch (op) {
	case OP_MINUS:
		return add_constant(left, -operand);
	case OP_MUL:
		return multiply(left, operand);
	case OP_SHL:
		return operand >= 0 && operand < 31 && multiply(left, INT64_C(1) << operand);
	case OP_GE:
		return is_constant(left) && set(left, BASE_NONE, left->offset >= operand);
	case OP_AND:
		if (left->base == DWARF_PC && left->index == BASE_NONE && !left->indirect)
			return set(left, BASE_NONE, (int64_t)(pc + left->offset) & operand);
		return is_constant(left) && set(left, BASE_NONE, left->offset & operand);
	default:
		return false;
	}
}

static bool is_operand(uint8_t op)
{
	return (op >= OP_CONST1U && op <= OP_CONSTS) || (op >= OP_LIT0 && op <= OP_LIT31) ||
	       (op >= OP_BREG0 && op < OP_BREG0 + DWARF_REGISTERS);
}

static bool read_operand(struct cursor *code, uint8_t op, struct formula *value)
{
	if (op >= OP_BREG0)
		return set(value, op - OP_BREG0, cursor_sleb(code));
	if (op >= OP_LIT0)
		return set(value, BASE_NONE, op - OP_LIT0);
	if (op > OP_CONST8S)
		return set(value, BASE_NONE,
			   op == OP_CONSTU ? (int64_t)cursor_uleb(code) : cursor_sleb(code));
	// They come in pairs, unsigned then signed, each pair twice as wide as the last.
	size_t size = (size_t)1 << (op - OP_CONST1U) / 2;
	return set(value, BASE_NONE,
		   op % 2 ? cursor_signed(code, size) : (int64_t)cursor_unsigned(code, size));
}

bool expression_reduce(struct cursor *code, uintptr_t pc, bool after_cfa,
		       struct expression_stack *stack, struct formula *formula_out)
{
	struct formula *values = stack->values;
	size_t depth = after_cfa;
	(void)set(&values[0], BASE_CFA, 0);
	while (cursor_has_more(code)) {
		uint8_t op = (uint8_t)cursor_unsigned(code, 1);
		bool done;
		if (is_operand(op)) {
			done = depth < sizeof(stack->values) / sizeof(*values) &&
			       read_operand(code, op, &values[depth++]);
		} else if (depth == 0) {
			done = false;
		} else if (op == OP_DEREF) {
			done = !values[depth - 1].indirect;
			values[depth - 1].indirect = true;
		} else if (op == OP_PLUS_UCONST) {
			done = add_constant(&values[depth - 1], (int64_t)cursor_uleb(code));
		} else {
			depth--;
			done = depth > 0 && combine(op, &values[depth - 1], &values[depth], pc);
		}
		if (!done)
			return false;
	}
	if (code->broken || depth == 0)
		return false;
	*formula_out = values[depth - 1];
	return true;
}
