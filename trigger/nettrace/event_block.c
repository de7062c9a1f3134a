// Opens, grows and closes a block of events.
#include "trigger/nettrace/event_block.h"

#include "trigger/nettrace/blocks.h"

enum {
	EVENT_HEADER_MAX = 1 + 9 * VARINT_MAX
};

bool event_block_put(struct event_block *block, const struct trace_record *record, uint32_t thread,
		     uint32_t stack, uint32_t labels)
{
	bool first = !block->bytes.size;
	if (first) {
		block_open(&block->bytes);
		bytes_extend(&block->bytes, sizeof(struct event_block_header));
		bytes_reserve(&block->bytes,
			      EVENT_BLOCK_SIZE + EVENT_HEADER_MAX + EVENT_READY_PAYLOAD_MAX);
		memset(&block->previous, 0, sizeof(block->previous));
	}
	if (block->bytes.failed ||
	    !bytes_reserve(&block->bytes, EVENT_HEADER_MAX + record->payload_size))
		return false;
	event_block_put_ready(block, record, thread, stack, labels, first);
	if (first)
		block->first_ns = block->latest_ns;
	block->ready_below = EVENT_BLOCK_SIZE;
	return true;
}

bool event_block_close(struct event_block *block)
{
	block->ready_below = 0;
	if (!block->bytes.size || block->bytes.failed)
		return false;
	struct event_block_header header = { sizeof(header), EVENT_BLOCK_COMPRESSED,
					     block->first_ns, block->latest_ns };
	memcpy(block->bytes.data + sizeof(uint32_t), &header, sizeof(header));
	block_close(&block->bytes, 0, BLOCK_EVENTS);
	return true;
}
