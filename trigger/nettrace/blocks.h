// Puts together the blocks of a Nettrace 6 stream, all but the rows of its events.
#pragma once

#include "trigger/base/bytes.h"
#include "trigger/nettrace/cursor.h"
#include "trigger/nettrace/event.h"
#include "trigger/nettrace/format.h"

enum {
	// Longer texts are cut between two characters.
	BLOCK_THREAD_NAME_MAX = 256,
	BLOCK_FACT_KEY_MAX = 256,
	BLOCK_FACT_VALUE_MAX = 32 << 10,
	BLOCK_FACTS_MAX = 256, // Later ones are left out.
};

// Starts a block, and returns what block_close needs.
size_t block_open(struct bytes *out);
void block_close(struct bytes *out, size_t opened, enum block_kind kind);

// Moves `rows`, unless there are none, into a block where they follow `prefix`.
void block_put_rows(struct bytes *out, enum block_kind kind, const void *prefix, size_t prefix_size,
		    struct bytes *rows);

// The stream's header and its trace block, into an empty `out`.
void block_put_start(struct bytes *out, const struct trace_info *info);
// Changes the clock in what block_put_start wrote.
void block_set_clock(struct bytes *out, const struct trace_info *info);

void block_put_metadata_row(struct bytes *rows, uint32_t id, struct slice row);
// `name` may be NULL.
void block_put_thread_row(struct bytes *rows, uint32_t index, uint32_t pid, uint32_t tid,
			  const char *name);
void block_put_stack_row(struct bytes *rows, const uint64_t *frames, uint32_t frame_count,
			 uint32_t pointer_size);
void block_put_activity_row(struct bytes *rows, const struct guid activity[2]);
