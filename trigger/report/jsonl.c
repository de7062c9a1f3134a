// JSON Lines: every event as one object, in time order.
#include "trigger/report/fields.h"
#include "trigger/report/formats.h"

// Where the text that is the same for each event of a kind, or of a thread, is kept.
struct piece {
	size_t first, size;
};

struct writer {
	const struct profile *profile;
	FILE *out;
	struct labels labels;
	struct bytes text, scratch;
	struct bytes pieces_text, kind_pieces, thread_pieces;
};

static void writer_release(struct writer *writer)
{
	labels_release(&writer->labels);
	ARRAYS_RELEASE(&writer->text, &writer->scratch, &writer->pieces_text, &writer->kind_pieces,
		       &writer->thread_pieces);
}

static void kind_spell(struct writer *writer, const struct observed_event *observed)
{
	const struct trace_metadata *metadata = observed->event->metadata;
	struct bytes *text = &writer->pieces_text;
	emit_text(text, "{\"provider\":");
	emit_string(text, metadata->provider);
	emit_text(text, ",\"event\":");
	emit_string(text, metadata->name);
	emit_text(text, ",\"id\":");
	emit_number(text, metadata->id);
}

static void thread_spell(struct writer *writer, const struct observed_event *observed)
{
	const struct profile_thread *thread = &writer->profile->threads[observed->thread];
	struct bytes *text = &writer->pieces_text;
	emit_text(text, ",\"pid\":");
	emit_number(text, thread->pid);
	emit_text(text, ",\"tid\":");
	emit_number(text, thread->tid);
	if (*thread->name) {
		emit_text(text, ",\"thread\":");
		emit_string(text, thread->name);
	}
	emit_text(text, ",\"time_ns\":");
}

static inline bool piece_emit(struct writer *writer, struct bytes *pieces, size_t index,
			      void (*spell)(struct writer *, const struct observed_event *),
			      const struct observed_event *observed)
{
	struct piece *piece = array_item(pieces, index, sizeof(*piece));
	if (piece && !piece->size) {
		piece->first = writer->pieces_text.size;
		spell(writer, observed);
		piece->size = writer->pieces_text.size - piece->first;
	}
	if (!piece || writer->pieces_text.failed)
		return false;
	bytes_append(&writer->text, writer->pieces_text.data + piece->first, piece->size);
	return true;
}

static bool event_write(void *context, const struct observed_event *observed,
			struct profattach_error *err)
{
	struct writer *writer = context;
	struct bytes *text = &writer->text;
	const struct trace_event *event = observed->event;
	if (!piece_emit(writer, &writer->kind_pieces, event->metadata->index, kind_spell,
			observed) ||
	    !piece_emit(writer, &writer->thread_pieces, observed->thread, thread_spell, observed))
		return fail_memory(err);
	emit_number(text, event->time_ns);
	emit_text(text, ",\"fields\":");
	bool described = emit_fields(text, event, &writer->scratch);
	emit_extras(text, writer->profile, &writer->labels, observed, described);
	emit_text(text, "}\n");
	emit_spill(text, writer->out);
	return true;
}

static bool jsonl_write(const struct report *report, FILE *out, struct profattach_error *err)
{
	SCOPED(writer_release) struct writer writer = { report->profile, out };
	const struct profile_observer observer = { .event = event_write, .context = &writer };
	return labels_create(report->profile, emit_quoted, &writer.labels, err) &&
	       report_observe(report, &observer, err) && emit_finish(&writer.text, out, err);
}

const struct report_format format_jsonl = {
	.name = "jsonl",
	.extensions = { ".jsonl", ".ndjson" },
	.write = jsonl_write,
};
