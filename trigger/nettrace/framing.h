// Tells the version of a stream and cuts it into blocks.
#pragma once

#include "trigger/base/error.h"
#include "trigger/nettrace/cursor.h"
#include "trigger/nettrace/format.h"

enum {
	FRAMING_BLOCK_MAX = 64 << 20
};

struct framing {
	const char *name; // For messages.
	uint32_t format;  // 0 until the stream's header has been read.
	uint64_t offset;  // Of the next block in the stream.
};

struct block {
	unsigned kind; // An enum block_kind, or one that readers skip.
	struct cursor body;
	size_t size; // With its framing.
};

// Looks at the start of `in`, and leaves it to the caller to move on. A `size` larger than `in`
// means that the block is not all there, and is the least that it needs.
bool framing_next(struct framing *framing, struct slice in, struct block *block_out,
		  struct profattach_error *err);

// Fails, saying what the file is instead, unless a trace could start with these bytes.
bool framing_check_start(const struct framing *framing, struct slice start,
			 struct profattach_error *err);

// Fills *err about the block at the framing's offset, and is false.
bool framing_damaged(const struct framing *framing, const char *problem,
		     struct profattach_error *err);
