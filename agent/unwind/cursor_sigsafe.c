// Decodes fixed-size numbers, LEB128 and encoded pointers.
#include "agent/unwind/cursor.h"

struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
	uintptr_t start = cursor->at;
	if (size > cursor->end - start)
		cursor->broken = true;
	else
		cursor->at += size;
	return (struct cursor){ cursor->peeker, start, cursor->at, cursor->broken };
}

uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;
	for (size_t i = 0; i < size; i++) {
		uint8_t byte;
		if (!cursor_has_more(cursor) || !peek(cursor->peeker, cursor->at++, &byte, 1)) {
			cursor->broken = true;
			return 0;
		}
		value |= (uint64_t)byte << i * 8;
	}
	return value;
}

static int64_t extend_sign(uint64_t value, size_t bits)
{
	return bits >= 64 ? (int64_t)value : (int64_t)(value << (64 - bits)) >> (64 - bits);
}

int64_t cursor_signed(struct cursor *cursor, size_t size)
{
	return extend_sign(cursor_unsigned(cursor, size), size * 8);
}

static uint64_t read_leb(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	for (size_t shift = 0; shift < 64; shift += 7) {
		uint64_t byte = cursor_unsigned(cursor, 1);
		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return is_signed ? (uint64_t)extend_sign(value, shift + 7) : value;
	}
	cursor->broken = true;
	return 0;
}

uint64_t cursor_uleb(struct cursor *cursor)
{
	return read_leb(cursor, false);
}

int64_t cursor_sleb(struct cursor *cursor)
{
	return (int64_t)read_leb(cursor, true);
}

uintptr_t cursor_pointer(struct cursor *cursor, uint8_t encoding)
{
	enum {
		WIDTH = 0x07,
		SIGNED = 0x08,
		LEB = 0x01
	};
	static const uint8_t sizes[WIDTH + 1] = { WORD, 0, 2, 4, 8 };
	uint8_t relation = encoding & ~ENCODING_FORMAT, size = sizes[encoding & WIDTH];
	uintptr_t base = relation == ENCODING_PC_RELATIVE ? cursor->at : 0;
	if (relation && relation != ENCODING_PC_RELATIVE)
		cursor->broken = true;
	if ((encoding & WIDTH) == LEB)
		return base + read_leb(cursor, encoding & SIGNED);
	if (!size) {
		cursor->broken = true;
		return 0;
	}
	return base + (encoding & SIGNED ? (uint64_t)cursor_signed(cursor, size)
					 : cursor_unsigned(cursor, size));
}
