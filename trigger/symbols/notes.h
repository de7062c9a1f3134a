// The events that say what addresses mean, and a queue of them on their way to a trace.
#pragma once

#include "trigger/base/bytes.h"
#include "trigger/nettrace/writer.h"

#define JIT_PATH "[jit]"
#define MARKS_PATH "[profattach]"

// The fields of each are in notes.c. A symbol's range includes its end, as PerfView reads it.
enum note_kind {
	NOTE_EXISTING_PROCESS,
	NOTE_PROCESS_CREATE,
	NOTE_PROCESS_EXIT,
	NOTE_MAPPING,
	NOTE_SYMBOL,
	NOTE_MAPPING_METADATA,
	NOTE_TEXT,
	NOTE_LOCATION,
	NOTE_UNNAMED_FUNCTION,
	NOTE_KINDS
};

union note_field {
	uint64_t number;
	const char *text;
};

// Queues one event, its fields in order: NOTE_ADD(notes, NOTE_TEXT, { id }, { .text = text }).
#define NOTE_ADD(notes, kind, ...) note_add(notes, kind, (const union note_field[]){ __VA_ARGS__ })
void note_add(struct bytes *notes, enum note_kind kind, const union note_field *fields);

// Zero `metadata` before the first use.
struct note_writer {
	struct trace_writer *trace;
	uint32_t metadata[NOTE_KINDS];
};

// Writes the queue and empties it.
void notes_write(struct note_writer *writer, struct bytes *notes, uint32_t thread,
		 uint64_t time_ns);

// NOTE_KINDS for any other event.
enum note_kind note_kind_of(const struct trace_metadata *metadata);
