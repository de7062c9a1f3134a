// Decodes blocks of events. One that is marked as sorted goes to the consumer straight from the
// caller's bytes; only the others are copied.
#include "trigger/nettrace/decoder.h"
#include "trigger/nettrace/legacy.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define HEADER_UNSORTED_BIT (UINT32_C(1) << 31) // In the metadata id of a plain header.

enum {
	HEADER_ALL = 0xff & ~HEADER_SORTED
};

// An event's header as the file has it.
struct header {
	uint32_t metadata, sequence, stack, labels, payload_size;
	uint64_t thread, capture, ticks;
};

// Each header reader leaves the payload in *payload_out, and returns the enum header_flag that
// hold.
ALWAYS_INLINE unsigned read_compressed(struct cursor *in, bool legacy, struct header *header,
				       struct guid activity[2], const uint8_t **payload_out)
{
	unsigned flags = cursor_u8(in);
	if (flags & HEADER_METADATA)
		header->metadata = (uint32_t)cursor_varuint(in);
	if (flags & HEADER_CAPTURE) {
		header->sequence += (uint32_t)cursor_varuint(in);
		header->capture = cursor_varuint(in);
		cursor_varuint(in); // The processor.
	}
	header->sequence++;
	if (flags & HEADER_THREAD)
		header->thread = cursor_varuint(in);
	if (flags & HEADER_STACK)
		header->stack = (uint32_t)cursor_varuint(in);
	header->ticks += cursor_varuint(in);
	if (flags & HEADER_LABELS) {
		if (legacy)
			cursor_copy(in, &activity[0], sizeof(*activity));
		else
			header->labels = (uint32_t)cursor_varuint(in);
	}
	if (legacy && (flags & HEADER_RELATED_ACTIVITY))
		cursor_copy(in, &activity[1], sizeof(*activity));
	if (flags & HEADER_PAYLOAD_SIZE)
		header->payload_size = (uint32_t)cursor_varuint(in);
	*payload_out = cursor_slice(in, header->payload_size).data;
	return flags;
}

ALWAYS_INLINE unsigned read_plain(struct cursor *block, bool legacy, struct header *header,
				  struct guid activity[2], const uint8_t **payload_out)
{
	struct cursor in = cursor_part(block, cursor_u32(block));
	uint32_t metadata = cursor_u32(&in);
	header->metadata = metadata & ~HEADER_UNSORTED_BIT;
	header->sequence = cursor_u32(&in);
	header->thread = cursor_u64(&in);
	header->capture = cursor_u64(&in);
	cursor_u32(&in); // The processor.
	header->stack = cursor_u32(&in);
	header->ticks = cursor_u64(&in);
	if (legacy)
		cursor_copy(&in, activity, 2 * sizeof(*activity));
	else
		header->labels = cursor_u32(&in);
	header->payload_size = cursor_u32(&in);
	*payload_out = cursor_slice(&in, header->payload_size).data;
	block->failed |= in.failed;
	return HEADER_ALL | (metadata & HEADER_UNSORTED_BIT ? 0 : HEADER_SORTED);
}

ALWAYS_INLINE bool give(struct decoder *decoder, struct trace_event *event)
{
	if (UNLIKELY(event->time_ns < decoder->given_ns))
		event->time_ns = decoder->given_ns;
	decoder->given_ns = event->time_ns;
	if (event->time_ns > decoder->info.end_ns)
		decoder->info.end_ns = event->time_ns;
	decoder->info.events++;
	return !decoder->consumer.event ||
	       decoder->consumer.event(decoder->consumer.context, event, decoder->err);
}

bool events_release(struct decoder *decoder, uint64_t until_ns)
{
	for (struct trace_event *event; (event = sorter_take(&decoder->sorter, until_ns));)
		if (!give(decoder, event))
			return false;
	return true;
}

static bool hold(struct decoder *decoder, const struct trace_event *event)
{
	return sorter_hold(&decoder->sorter, event) ? tables_check_limits(decoder)
						    : fail_memory(decoder->err);
}

static const struct guid *activity_if_any(const struct guid activity[2])
{
	static const struct guid none[2];
	return memcmp(activity, none, sizeof(none)) ? activity : NULL;
}

ALWAYS_INLINE bool find_kind(struct decoder *decoder, uint32_t id, struct trace_event *event)
{
	event->metadata = idmap_get(&decoder->metadata, id);
	return event->metadata || decoder_damaged(decoder, "an event's kind was never described");
}

ALWAYS_INLINE bool find_labels(struct decoder *decoder, uint32_t id, struct trace_event *event)
{
	event->activity = NULL;
	if (!id)
		return true;
	struct label_row *labels = idmap_get(&decoder->labels, id);
	if (!labels)
		return decoder_damaged(decoder, "an event's labels were never given");
	if (labels->has_activity)
		event->activity = labels->activity;
	if (UNLIKELY(labels->overridden))
		event->metadata = tables_labelled(decoder, labels, event->metadata);
	return event->metadata;
}

ALWAYS_INLINE bool find_stack(struct decoder *decoder, bool legacy, uint32_t id,
			      struct trace_event *event)
{
	struct trace_stack *stack = id ? idmap_get(&decoder->stacks, id) : NULL;
	event->stack = stack && stack->frame_count ? stack : NULL;
	// TraceEvent lets .NET's traces name a stack that is not there.
	return stack || !id || legacy ||
	       decoder_damaged(decoder, "an event's stack was never given");
}

// The flags are constants, so that each format gets a loop of its own.
ALWAYS_INLINE bool read_rows(struct decoder *decoder, struct cursor in, bool legacy,
			     bool compressed)
{
	struct header header = { 0 };
	struct guid activity[2] = { 0 };
	struct trace_event event = { 0 };
	struct thread_row *capture = NULL;
	for (unsigned unknown = HEADER_ALL; in.at < in.end; unknown = 0) {
		const uint8_t *payload;
		unsigned flags = compressed
					 ? read_compressed(&in, legacy, &header, activity, &payload)
					 : read_plain(&in, legacy, &header, activity, &payload);
		if (UNLIKELY(in.failed))
			return decoder_damaged(decoder, "an event runs past the end of its block");
		flags |= unknown;
		event.payload = payload;
		event.payload_size = header.payload_size;
		event.time_ns = decoder_ns(decoder, header.ticks);

		if ((flags & (HEADER_METADATA | HEADER_LABELS)) &&
		    (!find_kind(decoder, header.metadata, &event) ||
		     (!legacy && !find_labels(decoder, header.labels, &event))))
			return false;
		if (legacy && (flags & (HEADER_LABELS | HEADER_RELATED_ACTIVITY)))
			event.activity = activity_if_any(activity);
		if ((flags & HEADER_STACK) && !find_stack(decoder, legacy, header.stack, &event))
			return false;
		if (flags & HEADER_THREAD) {
			struct thread_row *row = threads_find(decoder, header.thread);
			if (!row)
				return false;
			row->thread->name = row->name;
			event.thread = row->thread;
		}
		if ((!capture || (flags & HEADER_CAPTURE)) &&
		    (!(capture = threads_find(decoder, header.capture)) ||
		     !threads_reach(decoder, capture, header.sequence - 1, event.time_ns)))
			return false;
		capture->sequence = header.sequence;

		if (!(flags & HEADER_SORTED)) {
			if (!hold(decoder, &event))
				return false;
		} else if ((!sorter_is_empty(&decoder->sorter) &&
			    !events_release(decoder, event.time_ns)) ||
			   !give(decoder, &event)) {
			return false;
		}
	}
	return true;
}

static bool add_legacy_metadata(struct decoder *decoder, struct slice payload)
{
	uint8_t row[METADATA_ROW_MAX];
	uint32_t id;
	size_t size = legacy_metadata_convert(payload, decoder->info.pointer_size, &id, row);
	return size ? tables_add_metadata(decoder, id, (struct slice){ row, size })
		    : decoder_damaged(decoder, "the description of an event is malformed");
}

static bool read_netperf_row(struct decoder *decoder, struct cursor in)
{
	uint32_t metadata = cursor_u32(&in), tid = cursor_u32(&in);
	struct trace_event event = { .time_ns = decoder_ns(decoder, cursor_u64(&in)) };
	struct guid activity[2];
	cursor_copy(&in, activity, sizeof(activity));
	struct slice payload = cursor_slice(&in, cursor_u32(&in));
	struct slice frames = cursor_slice(&in, cursor_u32(&in));
	if (in.failed)
		return decoder_damaged(decoder, "an event runs past the end of its block");
	if (!metadata)
		return add_legacy_metadata(decoder, payload);

	struct thread_row *row = threads_find(decoder, tid);
	if (!row || !find_kind(decoder, metadata, &event) ||
	    !tables_inline_stack(decoder, frames, &event.stack))
		return false;
	event.thread = row->thread;
	event.payload = payload.data;
	event.payload_size = (uint32_t)payload.size;
	event.activity = activity_if_any(activity);
	return give(decoder, &event);
}

static bool read_block_header(struct decoder *decoder, struct cursor *in, bool *compressed_out)
{
	struct event_block_header header;
	cursor_copy(in, &header, sizeof(header));
	cursor_slice(in, header.size - sizeof(header));
	*compressed_out = header.flags & EVENT_BLOCK_COMPRESSED;
	return !in->failed || decoder_damaged(decoder, "a block's header is malformed");
}

bool events_read(struct decoder *decoder, struct cursor in)
{
	if (decoder->info.format == 3) {
		while (cursor_left(&in))
			if (!read_netperf_row(decoder, cursor_part(&in, cursor_u32(&in))))
				return false;
		return true;
	}
	bool legacy = decoder->info.format < NETTRACE_VERSION, compressed;
	if (!read_block_header(decoder, &in, &compressed))
		return false;
	if (!compressed)
		return read_rows(decoder, in, legacy, false);
	return legacy ? read_rows(decoder, in, true, true) : read_rows(decoder, in, false, true);
}

bool events_read_metadata(struct decoder *decoder, struct cursor in)
{
	struct header header = { 0 };
	struct guid activity[2];
	bool compressed;
	if (!read_block_header(decoder, &in, &compressed))
		return false;
	while (cursor_left(&in)) {
		const uint8_t *payload;
		if (compressed)
			read_compressed(&in, true, &header, activity, &payload);
		else
			read_plain(&in, true, &header, activity, &payload);
		if (in.failed)
			return decoder_damaged(decoder, "a block of metadata is too short");
		if (!add_legacy_metadata(decoder, (struct slice){ payload, header.payload_size }))
			return false;
	}
	return true;
}
