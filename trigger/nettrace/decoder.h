// What the parts of the reader share: the tables that a trace has built up so far.
#pragma once

#include "trigger/nettrace/arena.h"
#include "trigger/nettrace/framing.h"
#include "trigger/nettrace/idmap.h"
#include "trigger/nettrace/reader.h"
#include "trigger/nettrace/sorter.h"

// A row of the thread table. Several may stand for one thread, under its successive names.
struct thread_row {
	struct trace_thread *thread;
	const char *name;
	uint32_t sequence; // Of the last event that it captured.
};

struct label_row {
	struct guid activity[2];
	bool has_activity;
	unsigned overridden; // 1 << enum label_kind, for each member of `options` that is set.
	struct metadata_options options;
};

struct decoder {
	struct trace_consumer consumer;
	struct trace_info info;
	struct framing framing;
	struct profattach_error *err;	   // Of the call in progress.
	uint64_t ticks_per_s, ns_per_tick; // The second is 0 unless it is a whole number.
	uint64_t given_ns;		   // Of the last event that the consumer got.
	uint32_t pid;			   // For threads that name none.
	struct sorter sorter;

	struct arena lasting; // Facts and metadata.
	struct intern kinds;  // Metadata rows, by trace_metadata.index.
	struct bytes kind_list;
	struct idmap metadata;
	struct intern overrides;    // Of a kind by labels.
	struct bytes override_list; // The kind that each one makes.

	struct arena thread_memory, thread_row_memory;
	struct intern thread_ids, thread_names;
	struct bytes thread_list, thread_name_list;
	struct idmap thread_rows;

	struct arena epoch; // Stacks and labels, until the next sequence point.
	struct idmap stacks, labels;
	struct intern inline_stacks; // Of NetPerf, by stack id - 1.
	uint64_t stack_keys;
};

static inline uint64_t decoder_ns(const struct decoder *decoder, uint64_t ticks)
{
	if (__builtin_expect(decoder->ns_per_tick != 0, 1))
		return ticks * decoder->ns_per_tick;
	return (uint64_t)((unsigned __int128)ticks * 1000000000 / decoder->ticks_per_s);
}

static inline bool decoder_damaged(struct decoder *decoder, const char *problem)
{
	framing_damaged(&decoder->framing, problem, decoder->err);
	return false;
}

// tables.c. A function that returns NULL or false has filled decoder->err.

void tables_release(struct decoder *decoder);
bool tables_check_limits(struct decoder *decoder);
bool tables_add_metadata(struct decoder *decoder, uint64_t id, struct slice row);
bool tables_read_metadata(struct decoder *decoder, struct cursor in);
bool tables_read_stacks(struct decoder *decoder, struct cursor in);
bool tables_read_labels(struct decoder *decoder, struct cursor in);
// For NetPerf, where each event carries its frames. *stack_out is NULL when there are none.
bool tables_inline_stack(struct decoder *decoder, struct slice frames,
			 struct trace_stack **stack_out);
// The kind of event with what the labels override.
const struct trace_metadata *tables_labelled(struct decoder *decoder,
					     const struct label_row *labels,
					     const struct trace_metadata *plain);
void tables_end_epoch(struct decoder *decoder);

// threads.c

void threads_release(struct decoder *decoder);
bool threads_read(struct decoder *decoder, struct cursor in);
// For an index that is not in the table. Before version 6 it is a tid, and needs no introduction.
struct thread_row *threads_missing(struct decoder *decoder, uint64_t index);
// Counts what was dropped, given that the row's events up to `sequence` have been numbered.
bool threads_reach(struct decoder *decoder, struct thread_row *row, uint32_t sequence,
		   uint64_t time_ns);
// Reads a thread and its last sequence number.
bool threads_read_checkpoint(struct decoder *decoder, struct cursor *in);
void threads_forget(struct decoder *decoder);

static inline struct thread_row *threads_find(struct decoder *decoder, uint64_t index)
{
	struct thread_row *row = idmap_get(&decoder->thread_rows, index);
	return row ? row : threads_missing(decoder, index);
}

// events.c

bool events_read(struct decoder *decoder, struct cursor in);
// Before version 6, metadata is the payload of events.
bool events_read_metadata(struct decoder *decoder, struct cursor in);
// Gives the consumer the held events up to that time.
bool events_release(struct decoder *decoder, uint64_t until_ns);
