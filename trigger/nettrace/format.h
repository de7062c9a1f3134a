// The constants of the Nettrace formats, and the limits that reading and writing share.
#pragma once

#include <stdint.h>

#define NETTRACE_MAGIC "Nettrace"

enum {
	NETTRACE_VERSION = 6,
	BLOCK_KIND_SHIFT = 24, // A Nettrace 6 block starts with its kind above its size.
	EVENT_BLOCK_COMPRESSED = 1,
	SEQUENCE_POINT_FORGETS_THREADS = 1,
	SEQUENCE_POINT_FORGETS_METADATA = 2,
};

enum block_kind {
	BLOCK_END,
	BLOCK_TRACE,
	BLOCK_EVENTS,
	BLOCK_METADATA,
	BLOCK_SEQUENCE_POINT,
	BLOCK_STACKS,
	BLOCK_THREADS,
	BLOCK_REMOVE_THREADS,
	BLOCK_LABELS,
};

// What a compressed event header holds. The rest is as in the previous event of the block.
enum header_flag {
	HEADER_METADATA = 1 << 0,
	HEADER_CAPTURE = 1 << 1, // Sequence number, capturing thread and processor.
	HEADER_THREAD = 1 << 2,
	HEADER_STACK = 1 << 3,
	HEADER_LABELS = 1 << 4,		  // Before version 6, the activity.
	HEADER_RELATED_ACTIVITY = 1 << 5, // Before version 6 only.
	HEADER_SORTED = 1 << 6,		  // No later event in the file is older.
	HEADER_PAYLOAD_SIZE = 1 << 7,
};

enum thread_entry {
	THREAD_ENTRY_NAME = 1,
	THREAD_ENTRY_PID,
	THREAD_ENTRY_TID,
	THREAD_ENTRY_KEY_VALUE,
};

enum label_kind {
	LABEL_ACTIVITY = 1,
	LABEL_RELATED_ACTIVITY,
	LABEL_TRACE_ID,
	LABEL_SPAN_ID,
	LABEL_TEXT,
	LABEL_NUMBER,
	LABEL_OPCODE,
	LABEL_KEYWORDS,
	LABEL_LEVEL,
	LABEL_VERSION,
	LABEL_LAST = 0x80,
};

struct __attribute__((packed)) event_block_header {
	uint16_t size, flags;
	uint64_t first_ticks, last_ticks;
};

// The start of the trace block, in every version.
struct __attribute__((packed)) trace_clock {
	uint16_t year, month, weekday, day, hour, minute, second, millisecond;
	uint64_t start_ticks, ticks_per_s;
	uint32_t pointer_size;
};

enum {
	TRACE_FACTS_MAX = 4096,
	TRACE_EVENT_KINDS_MAX = 1 << 16,
	TRACE_ROWS_SIZE_MAX = 16 << 20, // All distinct metadata rows together.
};
