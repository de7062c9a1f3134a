// Reads the metadata, stacks and labels that events refer to.
#include "trigger/nettrace/decoder.h"
#include "trigger/nettrace/schema.h"

enum {
	HELD_SIZE_MAX = 512 << 20,
	EPOCH_SIZE_MAX = 512 << 20,
	THREADS_MAX = 8 << 20,
	THREAD_NAMES_SIZE_MAX = 128 << 20,
	METADATA_IDS_MAX = 1 << 20,
	INLINE_STACKS_SIZE_MAX = 16 << 20,
};

void tables_end_epoch(struct decoder *decoder)
{
	arena_release(&decoder->epoch);
	idmap_release(&decoder->stacks);
	idmap_release(&decoder->labels);
	intern_release(&decoder->inline_stacks);
}

void tables_release(struct decoder *decoder)
{
	tables_end_epoch(decoder);
	arena_release(&decoder->lasting);
	intern_release(&decoder->kinds);
	bytes_release(&decoder->kind_list);
	idmap_release(&decoder->metadata);
	intern_release(&decoder->overrides);
	bytes_release(&decoder->override_list);
}

static bool past_limit(struct decoder *decoder, const char *what)
{
	return fail(decoder->err, PROFATTACH_FAILED, 0,
		    "record a shorter trace; if it is short, it is damaged",
		    "%s is past the reader's limits: it has %s", decoder->framing.name, what);
}

bool tables_check_limits(struct decoder *decoder)
{
	if (decoder->sorter.size > HELD_SIZE_MAX)
		return past_limit(decoder,
				  "over 512 MiB of unsorted events between sequence points");
	if (decoder->epoch.size > EPOCH_SIZE_MAX)
		return past_limit(decoder, "over 512 MiB of stacks between sequence points");
	if (decoder->thread_ids.count > THREADS_MAX || decoder->thread_rows.count > THREADS_MAX ||
	    decoder->thread_names.keys.size > THREAD_NAMES_SIZE_MAX)
		return past_limit(decoder, "over 8 million threads, or 128 MiB of their names");
	if (decoder->metadata.count + decoder->overrides.count > METADATA_IDS_MAX)
		return past_limit(decoder, "over a million metadata ids");
	return true;
}

static struct trace_metadata *kind_find(struct decoder *decoder, struct slice row)
{
	uint32_t index = intern_find(&decoder->kinds, row.data, row.size);
	if (index != INTERN_NONE)
		return BYTES_ITEMS(struct trace_metadata *, &decoder->kind_list)[index];
	if (decoder->kinds.count == TRACE_EVENT_KINDS_MAX ||
	    decoder->kinds.keys.size + row.size > TRACE_ROWS_SIZE_MAX) {
		past_limit(decoder, "over 65,536 kinds of event, or 16 MiB of their metadata");
		return NULL;
	}
	struct trace_metadata *kind = arena_take(&decoder->lasting, sizeof(*kind));
	enum schema_result result =
		kind ? schema_parse(row, &decoder->lasting, kind) : SCHEMA_NO_MEMORY;
	if (result == SCHEMA_MALFORMED) {
		decoder_damaged(decoder, "the description of an event is malformed");
		return NULL;
	}
	BYTES_APPEND(&decoder->kind_list, struct trace_metadata *, kind);
	if (result == SCHEMA_NO_MEMORY || decoder->kind_list.failed ||
	    (kind->index = intern_add(&decoder->kinds, row.data, row.size)) == INTERN_NONE) {
		(void)fail_memory(decoder->err);
		return NULL;
	}
	return kind;
}

bool tables_add_metadata(struct decoder *decoder, uint64_t id, struct slice row)
{
	struct trace_metadata *kind = kind_find(decoder, row);
	return kind && (idmap_put(&decoder->metadata, id, kind) || fail_memory(decoder->err));
}

bool tables_read_metadata(struct decoder *decoder, struct cursor in)
{
	cursor_slice(&in, cursor_u16(&in));
	while (cursor_left(&in)) {
		struct cursor row = cursor_part(&in, cursor_u16(&in));
		uint64_t id = cursor_varuint(&row);
		if (!tables_add_metadata(decoder, id, cursor_slice(&row, cursor_left(&row))))
			return false;
	}
	return !in.failed || decoder_damaged(decoder, "a block of metadata is too short");
}

static struct trace_stack *stack_add(struct decoder *decoder, uint32_t id, struct slice frames)
{
	uint32_t pointer_size = decoder->info.pointer_size;
	if (frames.size % pointer_size) {
		decoder_damaged(decoder, "a stack is not a whole number of addresses");
		return NULL;
	}
	size_t count = frames.size / pointer_size;
	struct trace_stack *stack =
		arena_take(&decoder->epoch, sizeof(*stack) + count * sizeof(*stack->frames));
	if (!stack || !idmap_put(&decoder->stacks, id, stack)) {
		(void)fail_memory(decoder->err);
		return NULL;
	}
	stack->key = ++decoder->stack_keys;
	stack->frame_count = (uint32_t)count;
	if (pointer_size == sizeof(*stack->frames))
		memcpy(stack->frames, frames.data, frames.size);
	else
		for (size_t i = 0; i < count; i++)
			memcpy(&stack->frames[i], frames.data + i * sizeof(uint32_t),
			       sizeof(uint32_t));
	return stack;
}

bool tables_read_stacks(struct decoder *decoder, struct cursor in)
{
	uint32_t id = cursor_u32(&in), count = cursor_u32(&in);
	for (; cursor_left(&in); count--) {
		struct slice frames = cursor_slice(&in, cursor_u32(&in));
		if (!stack_add(decoder, id++, frames) || !tables_check_limits(decoder))
			return false;
	}
	return (!in.failed && !count) ||
	       decoder_damaged(decoder, "a block of stacks does not hold what it says");
}

bool tables_inline_stack(struct decoder *decoder, struct slice frames,
			 struct trace_stack **stack_out)
{
	*stack_out = NULL;
	if (!frames.size)
		return true;
	// NetPerf is sorted, so no held event can refer to an earlier stack.
	if (decoder->inline_stacks.keys.size > INLINE_STACKS_SIZE_MAX)
		tables_end_epoch(decoder);
	uint32_t id = intern_add(&decoder->inline_stacks, frames.data, frames.size) + 1;
	if (!id)
		return fail_memory(decoder->err);
	*stack_out = idmap_get(&decoder->stacks, id);
	if (!*stack_out)
		*stack_out = stack_add(decoder, id, frames);
	return *stack_out;
}

static void read_label(struct cursor *in, enum label_kind kind, struct label_row *row)
{
	switch (kind) {
	case LABEL_ACTIVITY:
	case LABEL_RELATED_ACTIVITY: {
		struct guid *guid = &row->activity[kind == LABEL_RELATED_ACTIVITY];
		cursor_copy(in, guid, sizeof(*guid));
		row->has_activity |= !guid_is_zero(guid);
		return;
	}
	case LABEL_TRACE_ID:
		cursor_slice(in, sizeof(struct guid));
		return;
	case LABEL_SPAN_ID:
		cursor_u64(in);
		return;
	case LABEL_TEXT:
		cursor_string(in);
		cursor_string(in);
		return;
	case LABEL_NUMBER:
		cursor_string(in);
		cursor_varint(in);
		return;
	case LABEL_OPCODE:
		row->options.opcode = cursor_u8(in);
		break;
	case LABEL_KEYWORDS:
		row->options.keywords = cursor_u64(in);
		break;
	case LABEL_LEVEL:
		row->options.level = cursor_u8(in);
		break;
	case LABEL_VERSION:
		row->options.version = cursor_u8(in);
		break;
	default:
		cursor_fail(in);
		return;
	}
	row->overridden |= 1U << kind;
}

bool tables_read_labels(struct decoder *decoder, struct cursor in)
{
	uint32_t id = cursor_u32(&in), count = cursor_u32(&in);
	for (; count && !in.failed; count--) {
		struct label_row *row = arena_take(&decoder->epoch, sizeof(*row));
		if (!row || !idmap_put(&decoder->labels, id++, row))
			return fail_memory(decoder->err);
		for (uint8_t kind = 0; !(kind & LABEL_LAST) && !in.failed;) {
			kind = cursor_u8(&in);
			read_label(&in, kind & ~LABEL_LAST, row);
		}
		if (!tables_check_limits(decoder))
			return false;
	}
	return !in.failed || decoder_damaged(decoder, "a block of labels is malformed");
}

const struct trace_metadata *tables_labelled(struct decoder *decoder,
					     const struct label_row *labels,
					     const struct trace_metadata *plain)
{
	struct metadata_options options = plain->options;
	if (labels->overridden & 1U << LABEL_OPCODE)
		options.opcode = labels->options.opcode;
	if (labels->overridden & 1U << LABEL_KEYWORDS)
		options.keywords = labels->options.keywords;
	if (labels->overridden & 1U << LABEL_LEVEL)
		options.level = labels->options.level;
	if (labels->overridden & 1U << LABEL_VERSION)
		options.version = labels->options.version;

	const uint64_t key[] = { plain->index, options.keywords, options.opcode, options.level,
				 options.version };
	uint32_t number = intern_find(&decoder->overrides, key, sizeof(key));
	if (number != INTERN_NONE)
		return BYTES_ITEMS(const struct trace_metadata *, &decoder->override_list)[number];
	uint8_t row[METADATA_ROW_MAX];
	size_t size = schema_rebuild(plain, &options, row);
	const struct trace_metadata *labelled =
		size ? kind_find(decoder, (struct slice){ row, size }) : plain;
	BYTES_APPEND(&decoder->override_list, const struct trace_metadata *, labelled);
	if (decoder->override_list.failed ||
	    intern_add(&decoder->overrides, key, sizeof(key)) == INTERN_NONE) {
		(void)fail_memory(decoder->err);
		return NULL;
	}
	return labelled;
}
