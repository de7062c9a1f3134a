// Reads DWARF's numbers from memory that may hold anything, or vanish.
#pragma once

#include "agent/unwind/memory.h"

// After a read past `end` or of unreadable memory, `broken` is set and all reads give 0.
struct cursor {
	struct peeker *peeker;
	uintptr_t at, end;
	bool broken;
};

static inline bool cursor_has_more(const struct cursor *cursor)
{
	return !cursor->broken && cursor->at < cursor->end;
}

uint64_t cursor_unsigned(struct cursor *cursor, size_t size);
int64_t cursor_signed(struct cursor *cursor, size_t size);
uint64_t cursor_uleb(struct cursor *cursor);
int64_t cursor_sleb(struct cursor *cursor);

enum {
	ENCODING_FORMAT = 0x0f,
	ENCODING_SDATA4 = 0x0b,
	ENCODING_PC_RELATIVE = 0x10,
	ENCODING_DATA_RELATIVE = 0x30,
};

// Reads a pointer in one of the DW_EH_PE encodings.
uintptr_t cursor_pointer(struct cursor *cursor, uint8_t encoding);

// Steps over `size` bytes, and returns a cursor for them.
struct cursor cursor_split(struct cursor *cursor, uint64_t size);
