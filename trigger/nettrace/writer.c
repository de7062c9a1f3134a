// Writes events in time order, and keeps the tables that they refer to small.
//
// Every event is marked as sorted and has one capturing thread, the recorder, so that a reader
// holds nothing back and a change of thread costs a byte. The other threads' sequence numbers
// therefore count dropped events alone. A sequence point ends an epoch: readers forget its stacks,
// labels and threads, and each is written again when it is next used.
#include "trigger/nettrace/writer.h"

#include "common/clock.h"
#include "trigger/base/intern.h"
#include "trigger/nettrace/blocks.h"
#include "trigger/nettrace/event_block.h"
#include "trigger/nettrace/schema.h"

enum {
	GAP_MAX = INT32_MAX, // A longer one reads as a step back.

	EPOCH_EVENTS_MAX = 4 << 20,
	EPOCH_STACKS_SIZE_MAX = 16 << 20,
	EPOCH_LABELS_MAX = 64 << 10,
	EPOCH_THREADS_MAX = 64 << 10,
};

struct thread {
	uint32_t index; // In this epoch's thread table, or 0.
	uint32_t pid, tid;
	uint32_t last_stack; // Its id in this epoch, or 0.
	uint32_t next_free;
	uint64_t dropped; // Not yet written.
	char *name;
};

// A table whose rows are numbered from 1 in each epoch.
struct table {
	struct intern known;
	struct bytes rows; // Not yet written.
	uint32_t written;
};

struct trace_writer {
	struct event_block events;
	size_t rows_size; // Roughly, of all other rows that are not yet written.

	struct bytes threads; // struct thread, by number - 1.
	uint32_t first_free, last_index;
	bool any_dropped;
	struct intern removed_tids;
	struct bytes thread_rows, removal_rows, checkpoint_rows;
	uint32_t checkpoints;

	struct table metadata, stacks, labels;
	struct bytes stack_key, out;
	uint32_t pointer_size;
	struct sink sink;
	bool failed;
	struct profattach_error error;
};

struct trace_writer *trace_writer_create_for(struct sink sink, const struct trace_info *info)
{
	struct trace_writer *writer = calloc(1, sizeof(*writer));
	if (!writer)
		return NULL;
	writer->sink = sink;
	writer->events.latest_ns = info->start_ns;
	writer->pointer_size = info->pointer_size;
	block_put_start(&writer->out, info);
	return writer;
}

static struct trace_info info_starting_at(uint64_t start_ns)
{
	return (struct trace_info){
		.pointer_size = sizeof(uint64_t),
		.start_ns = start_ns,
		.start_utc_ns =
			(int64_t)(clock_read_ns(CLOCK_REALTIME) - clock_now_ns() + start_ns),
	};
}

struct trace_writer *trace_writer_create(struct sink sink, uint64_t start_ns,
					 const struct trace_fact *facts, size_t fact_count)
{
	struct trace_info info = info_starting_at(start_ns);
	info.facts = facts;
	info.fact_count = fact_count;
	return trace_writer_create_for(sink, &info);
}

void trace_writer_postpone_start(struct trace_writer *writer, uint64_t start_ns)
{
	if (!writer->out.size || writer->threads.size)
		return;
	struct trace_info info = info_starting_at(start_ns);
	block_set_clock(&writer->out, &info);
	writer->events.latest_ns = start_ns;
}

void trace_writer_destroy(struct trace_writer *writer)
{
	if (!writer)
		return;
	FOR_EACH (struct thread, thread, &writer->threads)
		free(thread->name);
	struct bytes *buffers[] = { &writer->events.bytes, &writer->threads,
				    &writer->thread_rows,  &writer->removal_rows,
				    &writer->stack_key,	   &writer->checkpoint_rows,
				    &writer->out,	   &writer->metadata.rows,
				    &writer->stacks.rows,  &writer->labels.rows };
	for (size_t i = 0; i < COUNT_OF(buffers); i++)
		bytes_release(buffers[i]);
	intern_release(&writer->removed_tids);
	intern_release(&writer->metadata.known);
	intern_release(&writer->stacks.known);
	intern_release(&writer->labels.known);
	free(writer);
}

static void stop_for_memory(struct trace_writer *writer)
{
	if (!writer->failed)
		(void)fail_memory(&writer->error);
	writer->failed = true;
}

static void send(struct trace_writer *writer, struct bytes *blocks)
{
	if (blocks->failed)
		stop_for_memory(writer);
	if (!writer->failed && blocks->size &&
	    !writer->sink.write(writer->sink.context, blocks->data, blocks->size, &writer->error))
		writer->failed = true;
	blocks->size = 0;
}

static void table_put(struct trace_writer *writer, struct table *table, enum block_kind kind)
{
	const uint32_t first_and_count[] = { table->written + 1,
					     table->known.count - table->written };
	block_put_rows(&writer->out, kind, first_and_count, sizeof(first_and_count), &table->rows);
	table->written = table->known.count;
}

// Sends the events, after the rows that they refer to and before the removal of their threads.
static void send_blocks(struct trace_writer *writer)
{
	block_put_rows(&writer->out, BLOCK_METADATA, &(uint16_t){ 0 }, sizeof(uint16_t),
		       &writer->metadata.rows);
	block_put_rows(&writer->out, BLOCK_THREADS, NULL, 0, &writer->thread_rows);
	table_put(writer, &writer->stacks, BLOCK_STACKS);
	table_put(writer, &writer->labels, BLOCK_LABELS);
	writer->rows_size = 0;
	if (event_block_close(&writer->events)) {
		send(writer, &writer->out);
		send(writer, &writer->events.bytes);
	}
	block_put_rows(&writer->out, BLOCK_REMOVE_THREADS, NULL, 0, &writer->removal_rows);
	send(writer, &writer->out);
}

static void epoch_end(struct trace_writer *writer)
{
	send_blocks(writer);
	size_t opened = block_open(&writer->out);
	BYTES_APPEND(&writer->out, uint64_t, writer->events.latest_ns);
	BYTES_APPEND(&writer->out, uint32_t, SEQUENCE_POINT_FORGETS_THREADS);
	BYTES_APPEND(&writer->out, uint32_t, writer->checkpoints);
	bytes_append(&writer->out, writer->checkpoint_rows.data, writer->checkpoint_rows.size);
	writer->out.failed |= writer->checkpoint_rows.failed;
	block_close(&writer->out, opened, BLOCK_SEQUENCE_POINT);

	FOR_EACH (struct thread, thread, &writer->threads)
		thread->index = thread->last_stack = 0;
	intern_clear(&writer->removed_tids);
	intern_clear(&writer->stacks.known);
	intern_clear(&writer->labels.known);
	writer->stacks.written = writer->labels.written = 0;
	writer->last_index = writer->events.sequence = 0;
	writer->checkpoint_rows.size = writer->checkpoints = 0;
}

static void thread_introduce(struct trace_writer *writer, struct thread *thread)
{
	size_t size_before = writer->thread_rows.size;
	if (!writer->last_index) {
		writer->last_index = RECORDER_INDEX;
		block_put_thread_row(&writer->thread_rows, RECORDER_INDEX, 0, 0, NULL);
	}
	do
		thread->index = ++writer->last_index;
	while (intern_find(&writer->removed_tids, &thread->index, sizeof(uint32_t)) != INTERN_NONE);
	block_put_thread_row(&writer->thread_rows, thread->index, thread->pid, thread->tid,
			     thread->name);
	writer->rows_size += writer->thread_rows.size - size_before;
}

// Takes the thread out of the table, and writes its dropped events as its last sequence number.
//
// TraceEvent removes the row whose index is the thread's *tid*. So no later row may have that
// index, and when an earlier one could, the thread waits for a sequence point instead.
static void thread_retire(struct trace_writer *writer, struct thread *thread)
{
	while (thread->index || thread->dropped) {
		if (!thread->index)
			thread_introduce(writer, thread);
		uint64_t gap = thread->dropped < GAP_MAX ? thread->dropped : GAP_MAX;
		struct bytes *rows = &writer->removal_rows;
		if (thread->tid && thread->tid <= writer->last_index) {
			rows = &writer->checkpoint_rows;
			writer->checkpoints++;
		} else if (intern_add(&writer->removed_tids, &thread->tid, sizeof(uint32_t)) ==
			   INTERN_NONE) {
			stop_for_memory(writer);
		}
		bytes_append_varint(rows, thread->index);
		bytes_append_varint(rows, gap);
		thread->dropped -= gap;
		thread->index = 0;
		if (writer->rows_size >= EVENT_BLOCK_SIZE)
			send_blocks(writer);
	}
}

static void flush(struct trace_writer *writer)
{
	if (writer->any_dropped)
		FOR_EACH (struct thread, thread, &writer->threads)
			if (thread->dropped)
				thread_retire(writer, thread);
	if ((writer->any_dropped && writer->checkpoints) ||
	    writer->events.sequence >= EPOCH_EVENTS_MAX ||
	    writer->stacks.known.keys.size >= EPOCH_STACKS_SIZE_MAX ||
	    writer->labels.known.count >= EPOCH_LABELS_MAX ||
	    writer->last_index >= EPOCH_THREADS_MAX)
		epoch_end(writer);
	writer->any_dropped = false;
	send_blocks(writer);
}

uint32_t trace_writer_metadata(struct trace_writer *writer, const void *row, size_t size)
{
	struct table *table = &writer->metadata;
	uint32_t number = intern_find(&table->known, row, size);
	if (number != INTERN_NONE)
		return number + 1;
	if (!size || size > METADATA_ROW_MAX || table->known.count == TRACE_EVENT_KINDS_MAX ||
	    table->known.keys.size + size > TRACE_ROWS_SIZE_MAX)
		return 0;

	SCOPED(arena_release) struct arena scratch = { 0 };
	struct trace_metadata parsed;
	enum schema_result result = schema_parse((struct slice){ row, size }, &scratch, &parsed);
	if (result == SCHEMA_FOREIGN || result == SCHEMA_MALFORMED)
		return 0;
	if (result == SCHEMA_NO_MEMORY || intern_add(&table->known, row, size) == INTERN_NONE) {
		stop_for_memory(writer);
		return 0;
	}
	block_put_metadata_row(&table->rows, table->known.count, (struct slice){ row, size });
	writer->rows_size += size;
	if (writer->rows_size >= EVENT_BLOCK_SIZE)
		flush(writer);
	return table->known.count;
}

// NULL for a number that was never given out, such as the 0 of a failure.
static struct thread *thread_find(const struct trace_writer *writer, uint32_t number)
{
	if ((size_t)(number - 1) * sizeof(struct thread) >= writer->threads.size)
		return NULL;
	return &BYTES_ITEMS(struct thread, &writer->threads)[number - 1];
}

uint32_t trace_writer_thread(struct trace_writer *writer, uint32_t pid, uint32_t tid,
			     const char *name)
{
	uint32_t number = writer->first_free;
	if (!number && bytes_extend(&writer->threads, sizeof(struct thread)))
		number = BYTES_COUNT(struct thread, &writer->threads);
	struct thread *thread = thread_find(writer, number);
	if (!thread) {
		stop_for_memory(writer);
		return 0;
	}
	writer->first_free = thread->next_free;
	*thread = (struct thread){ .pid = pid, .tid = tid };
	trace_writer_thread_rename(writer, number, name);
	return number;
}

void trace_writer_thread_rename(struct trace_writer *writer, uint32_t number, const char *name)
{
	struct thread *thread = thread_find(writer, number);
	if (!thread || !name || (thread->name && strcmp(thread->name, name) == 0))
		return;
	// A row cannot be changed, so a thread that has one gets another.
	bool has_row = thread->index;
	thread_retire(writer, thread);
	free(thread->name);
	thread->name = strdup(name);
	if (!thread->name)
		stop_for_memory(writer);
	if (has_row)
		thread_introduce(writer, thread);
	if (writer->last_index >= EPOCH_THREADS_MAX)
		flush(writer);
}

void trace_writer_thread_end(struct trace_writer *writer, uint32_t number)
{
	struct thread *thread = thread_find(writer, number);
	if (!thread)
		return;
	thread_retire(writer, thread);
	free(thread->name);
	*thread = (struct thread){ .next_free = writer->first_free };
	writer->first_free = number;
	if (writer->last_index >= EPOCH_THREADS_MAX)
		flush(writer);
}

void trace_writer_dropped(struct trace_writer *writer, uint32_t number, uint64_t count)
{
	struct thread *thread = thread_find(writer, number);
	if (!thread || !count)
		return;
	thread->dropped += count < TRACE_DROPPED_MAX ? count : TRACE_DROPPED_MAX;
	writer->any_dropped = true;
}

void trace_writer_forget_stacks(struct trace_writer *writer)
{
	if (writer->stacks.known.count)
		epoch_end(writer);
}

// The same addresses in another process are another stack, so the key starts with the pid.
static uint32_t stack_id(struct trace_writer *writer, struct thread *thread,
			 const struct trace_record *record)
{
	struct table *table = &writer->stacks;
	uint32_t count =
		record->frame_count < TRACE_FRAMES_MAX ? record->frame_count : TRACE_FRAMES_MAX;
	size_t size = count * sizeof(uint64_t), key_size = sizeof(uint64_t) + size, last_size;
	if (thread->last_stack) {
		const uint64_t *last =
			intern_key(&table->known, thread->last_stack - 1, &last_size);
		if (last_size == key_size && memcmp(last + 1, record->frames, size) == 0)
			return thread->last_stack;
	}
	uint64_t *key = bytes_reserve(&writer->stack_key, key_size);
	uint32_t count_before = table->known.count;
	thread->last_stack = 0;
	if (key) {
		key[0] = thread->pid;
		memcpy(key + 1, record->frames, size);
		thread->last_stack = intern_add(&table->known, key, key_size) + 1;
	}
	if (!thread->last_stack) {
		stop_for_memory(writer);
	} else if (thread->last_stack > count_before) {
		block_put_stack_row(&table->rows, record->frames, count, writer->pointer_size);
		writer->rows_size += key_size;
	}
	return thread->last_stack;
}

static uint32_t labels_id(struct trace_writer *writer, const struct guid activity[2])
{
	static const struct guid none[2];
	struct table *table = &writer->labels;
	if (memcmp(activity, none, sizeof(none)) == 0)
		return 0;
	uint32_t last = writer->events.previous.labels, count_before = table->known.count;
	if (last && last <= count_before &&
	    memcmp(intern_key(&table->known, last - 1, NULL), activity, sizeof(none)) == 0)
		return last;
	uint32_t id = intern_add(&table->known, activity, sizeof(none)) + 1;
	if (!id) {
		stop_for_memory(writer);
	} else if (id > count_before) {
		block_put_activity_row(&table->rows, activity);
		writer->rows_size += sizeof(none);
	}
	return id;
}

static bool is_writable(const struct trace_writer *writer, const struct thread *thread,
			const struct trace_record *record)
{
	return thread && record->metadata - 1 < writer->metadata.known.count;
}

// Makes whatever rows, room and block the event needs.
__attribute__((noinline)) static bool write_any(struct trace_writer *writer,
						const struct trace_record *record)
{
	if (writer->events.bytes.size + writer->rows_size >= EVENT_BLOCK_SIZE)
		flush(writer);
	if (writer->failed)
		return false;
	struct thread *thread = thread_find(writer, record->thread);
	if (!is_writable(writer, thread, record) || record->payload_size > TRACE_PAYLOAD_MAX) {
		trace_writer_dropped(writer, record->thread, 1);
		return false;
	}
	if (!thread->index)
		thread_introduce(writer, thread);
	uint32_t known_stacks = writer->stacks.known.count;
	uint32_t stack = record->frame_count ? stack_id(writer, thread, record) : 0;
	uint32_t labels = record->activity ? labels_id(writer, record->activity) : 0;
	if (!event_block_put(&writer->events, record, thread->index, stack, labels))
		stop_for_memory(writer);
	return stack > known_stacks;
}

bool trace_writer_event(struct trace_writer *writer, const struct trace_record *record)
{
	const struct thread *thread = thread_find(writer, record->thread);
	if (__builtin_expect(!is_writable(writer, thread, record) || !thread->index ||
				     !event_block_is_ready(&writer->events, record),
			     0))
		return write_any(writer, record);
	event_block_put_ready(&writer->events, record, thread->index, 0, 0, false);
	return false;
}

static bool report(const struct trace_writer *writer, struct profattach_error *err)
{
	if (writer->failed)
		*err = writer->error;
	return !writer->failed;
}

bool trace_writer_flush(struct trace_writer *writer, struct profattach_error *err)
{
	flush(writer);
	return report(writer, err);
}

bool trace_writer_finish(struct trace_writer *writer, uint64_t end_ns, struct profattach_error *err)
{
	flush(writer);
	if (end_ns > writer->events.latest_ns)
		writer->events.latest_ns = end_ns;
	epoch_end(writer);
	block_close(&writer->out, block_open(&writer->out), BLOCK_END);
	send(writer, &writer->out);
	return report(writer, err);
}
