// Reads the thread table, and finds dropped events from its sequence numbers.
#include "trigger/nettrace/decoder.h"

static void rows_release(struct decoder *decoder)
{
	arena_release(&decoder->thread_row_memory);
	idmap_release(&decoder->thread_rows);
}

void threads_release(struct decoder *decoder)
{
	rows_release(decoder);
	arena_release(&decoder->thread_memory);
	intern_release(&decoder->thread_ids);
	intern_release(&decoder->thread_names);
	bytes_release(&decoder->thread_list);
	bytes_release(&decoder->thread_name_list);
}

void threads_forget(struct decoder *decoder)
{
	if (decoder->consumer.keeps_no_threads)
		threads_release(decoder);
	else
		rows_release(decoder);
}

// The place in `list` for what belongs to the key: NULL at first. NULL itself when out of memory.
static void **place_of(struct intern *keys, struct bytes *list, const void *key, size_t size)
{
	uint32_t number = intern_add(keys, key, size);
	if (number == INTERN_NONE ||
	    (number == BYTES_COUNT(void *, list) && !bytes_extend(list, sizeof(void *))))
		return NULL;
	return &BYTES_ITEMS(void *, list)[number];
}

static struct trace_thread *thread_of(struct decoder *decoder, uint32_t pid, uint64_t tid)
{
	const uint64_t ids[] = { pid, tid };
	void **place = place_of(&decoder->thread_ids, &decoder->thread_list, ids, sizeof(ids));
	if (!place)
		return NULL;
	if (!*place && (*place = arena_take(&decoder->thread_memory, sizeof(struct trace_thread))))
		*(struct trace_thread *)*place =
			(struct trace_thread){ decoder->thread_ids.count - 1, pid, tid, "" };
	return *place;
}

static const char *name_of(struct decoder *decoder, struct slice name)
{
	void **place =
		place_of(&decoder->thread_names, &decoder->thread_name_list, name.data, name.size);
	if (place && !*place)
		*place = arena_text(&decoder->thread_memory, name);
	return place ? *place : NULL;
}

static struct thread_row *row_add(struct decoder *decoder, uint64_t index, uint32_t pid,
				  uint64_t tid, struct slice name)
{
	struct thread_row *row = arena_take(&decoder->thread_row_memory, sizeof(*row));
	if (!row || !(row->thread = thread_of(decoder, pid, tid)) ||
	    !(row->name = name.size ? name_of(decoder, name) : "") ||
	    !idmap_put(&decoder->thread_rows, index, row)) {
		(void)fail_memory(decoder->err);
		return NULL;
	}
	if (name.size)
		row->thread->name = row->name;
	return tables_check_limits(decoder) ? row : NULL;
}

struct thread_row *threads_missing(struct decoder *decoder, uint64_t index)
{
	if (decoder->info.format < NETTRACE_VERSION)
		return row_add(decoder, index, decoder->pid, index, (struct slice){ 0 });
	decoder_damaged(decoder, "a thread is used that was never introduced");
	return NULL;
}

static bool read_row(struct decoder *decoder, struct cursor in)
{
	uint64_t index = cursor_varuint(&in), pid = decoder->pid, tid = 0;
	struct slice name = { 0 };
	while (cursor_left(&in)) {
		switch (cursor_u8(&in)) {
		case THREAD_ENTRY_NAME:
			name = cursor_string(&in);
			break;
		case THREAD_ENTRY_PID:
			pid = cursor_varuint(&in);
			break;
		case THREAD_ENTRY_TID:
			tid = cursor_varuint(&in);
			break;
		case THREAD_ENTRY_KEY_VALUE:
			cursor_string(&in);
			cursor_string(&in);
			break;
		default: // From a later minor version, and of unknown size.
			cursor_slice(&in, cursor_left(&in));
		}
	}
	if (in.failed)
		return decoder_damaged(decoder, "the description of a thread is malformed");
	return row_add(decoder, index, (uint32_t)pid, tid, name);
}

bool threads_read(struct decoder *decoder, struct cursor in)
{
	while (cursor_left(&in))
		if (!read_row(decoder, cursor_part(&in, cursor_u16(&in))))
			return false;
	return true;
}

bool threads_reach(struct decoder *decoder, struct thread_row *row, uint32_t sequence,
		   uint64_t time_ns)
{
	// Numbers wrap. A step back is a reused tid, or a sequence point's lower bound.
	uint32_t gap = sequence - row->sequence;
	if (!gap || gap > INT32_MAX)
		return true;
	row->sequence = sequence;
	decoder->info.dropped += gap;
	const struct trace_consumer *consumer = &decoder->consumer;
	return !consumer->dropped ||
	       consumer->dropped(consumer->context, row->thread, gap, time_ns, decoder->err);
}

bool threads_read_checkpoint(struct decoder *decoder, struct cursor *in)
{
	bool compact = decoder->info.format == NETTRACE_VERSION;
	uint64_t index = compact ? cursor_varuint(in) : cursor_u64(in);
	uint32_t sequence = compact ? (uint32_t)cursor_varuint(in) : cursor_u32(in);
	if (in->failed)
		return decoder_damaged(decoder, "a list of threads is too short");
	struct thread_row *row = threads_find(decoder, index);
	return row && threads_reach(decoder, row, sequence, decoder->info.end_ns);
}
