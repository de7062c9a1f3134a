// The open event block of a Nettrace 6 writer. Zero is a valid empty value.
//
// This is the recorder's hot path. Where the processor may not run loads ahead of stores, as in
// many virtual machines, each event waits for the addresses of the last one's stores. So those
// follow from branches, which are predicted, and not from arithmetic on loaded values.
#pragma once

#include "trigger/base/bytes.h"
#include "trigger/nettrace/format.h"
#include "trigger/nettrace/writer.h"

enum {
	EVENT_BLOCK_SIZE = 64 << 10,
	EVENT_READY_PAYLOAD_MAX = 1024,
	RECORDER_INDEX = 1, // The thread that captures every event.
};

struct event_block {
	struct bytes bytes;
	size_t ready_below; // 0 unless the block is open, and has room up to this size.
	uint64_t first_ns, latest_ns;
	uint32_t sequence; // Of the recorder's last event.
	struct {
		uint32_t metadata, thread, stack, labels, payload_size;
	} previous;
};

// Opens the block or makes room as needed. False when out of memory.
bool event_block_put(struct event_block *block, const struct trace_record *record, uint32_t thread,
		     uint32_t stack, uint32_t labels);

// False when there are no events. Otherwise `bytes` is a whole block, for the caller to empty.
bool event_block_close(struct event_block *block);

// Whether event_block_put_ready alone will do, with no stack and no labels.
static inline bool event_block_is_ready(const struct event_block *block,
					const struct trace_record *record)
{
	return block->bytes.size < block->ready_below && !record->frame_count &&
	       !record->activity && record->payload_size <= EVENT_READY_PAYLOAD_MAX;
}

static inline uint8_t *event_put_changed(uint8_t *at, uint32_t value, uint32_t *previous,
					 enum header_flag flag, unsigned *flags)
{
	if (value == *previous)
		return at;
	*previous = value;
	*flags |= flag;
	return varint_put(at, value);
}

static inline __attribute__((always_inline)) void
event_block_put_ready(struct event_block *block, const struct trace_record *record, uint32_t thread,
		      uint32_t stack, uint32_t labels, bool first)
{
	const struct trace_record event = *record;
	uint64_t time_ns = event.time_ns > block->latest_ns ? event.time_ns : block->latest_ns;
	uint64_t elapsed_ns = first ? time_ns : time_ns - block->latest_ns;
	block->latest_ns = time_ns;
	uint8_t *start = block->bytes.data + block->bytes.size, *at = start + 1;
	unsigned flags = HEADER_SORTED;
	at = event_put_changed(at, event.metadata, &block->previous.metadata, HEADER_METADATA,
			       &flags);
	if (first) {
		flags |= HEADER_CAPTURE;
		at = varint_put(at, block->sequence);
		at = varint_put(at, RECORDER_INDEX);
		at = varint_put(at, UINT32_MAX); // The processor is not known.
	}
	// Busy threads take turns at random, and a byte costs less than guessing wrong.
	if (thread < 0x80)
		block->previous.thread = 0;
	at = event_put_changed(at, thread, &block->previous.thread, HEADER_THREAD, &flags);
	at = event_put_changed(at, stack, &block->previous.stack, HEADER_STACK, &flags);
	at = varint_put(at, elapsed_ns);
	at = event_put_changed(at, labels, &block->previous.labels, HEADER_LABELS, &flags);
	size_t size = event.payload_size;
	at = event_put_changed(at, (uint32_t)size, &block->previous.payload_size,
			       HEADER_PAYLOAD_SIZE, &flags);
	*start = (uint8_t)flags;
	block->bytes.size += (size_t)(at - start) + size;
	block->sequence++;

	const size_t word = sizeof(uint64_t);
	if (size >= word && size <= 2 * word) {
		uint64_t head, tail;
		memcpy(&head, event.payload, word);
		memcpy(&tail, (const uint8_t *)event.payload + size - word, word);
		memcpy(at, &head, word);
		memcpy(at + size - word, &tail, word);
	} else if (size) {
		memcpy(at, event.payload, size);
	}
}
