// Chrome's trace events, as Perfetto opens them: samples become nested slices on their threads,
// other events become instants among them, and live memory becomes a counter.
#include "common/clock.h"
#include "trigger/report/facts.h"
#include "trigger/report/fields.h"
#include "trigger/report/formats.h"

enum {
	// A gap below this fraction of the next sample is the timer's jitter, and not a pause.
	JITTER_DIVISOR = 8
};

// The slices that are open on a thread.
struct track {
	struct profile_stack open;
	uint64_t end_ns;
};

struct writer {
	const struct profile *profile;
	FILE *out;
	enum measure kind; // A thread's slices must nest, so they can show only one.
	struct labels labels;
	struct bytes text, scratch;
	struct track *tracks;
	bool any_event;
};

static void writer_release(struct writer *writer)
{
	labels_release(&writer->labels);
	bytes_release(&writer->text);
	bytes_release(&writer->scratch);
	free(writer->tracks);
}

// Leaves the object open.
static void event_begin(struct writer *writer, const char *phase, uint32_t thread, uint64_t time_ns)
{
	struct bytes *text = &writer->text;
	emit_spill(text, writer->out);
	emit_text(text, writer->any_event ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	writer->any_event = true;
	emit_text(text, phase);
	emit_text(text, "\",\"pid\":");
	emit_number(text, writer->profile->threads[thread].pid);
	emit_text(text, ",\"tid\":");
	emit_number(text, writer->profile->threads[thread].tid);
	emit_text(text, ",\"ts\":");
	emit_number(text, time_ns / NS_PER_US);
	// The leading 1 keeps the fraction's zeroes, and then becomes the point.
	size_t point = text->size;
	emit_number(text, NS_PER_US + time_ns % NS_PER_US);
	if (!text->failed)
		text->data[point] = '.';
}

static void name_write(struct writer *writer, uint32_t thread, const char *what, const char *name)
{
	if (!*name)
		return;
	event_begin(writer, "M", thread, 0);
	emit_text(&writer->text, ",\"name\":");
	emit_string(&writer->text, what);
	emit_text(&writer->text, ",\"args\":{\"name\":");
	emit_string(&writer->text, name);
	emit_text(&writer->text, "}}");
}

static void track_close(struct writer *writer, uint32_t thread, uint32_t depth)
{
	struct track *track = &writer->tracks[thread];
	for (; track->open.depth > depth; track->open.depth--) {
		event_begin(writer, "E", thread, track->end_ns);
		emit_text(&writer->text, "}");
	}
}

static bool span_write(void *context, const struct observed_span *span,
		       struct profattach_error *err)
{
	(void)err;
	struct writer *writer = context;
	if (span->kind != writer->kind)
		return true;
	struct track *track = &writer->tracks[span->thread];
	const struct profile_stack *stack = &writer->profile->stacks[span->stack];
	uint64_t gap_ns = span->start_ns > track->end_ns ? span->start_ns - track->end_ns : 0;
	bool joins = gap_ns <= (span->end_ns - span->start_ns) / JITTER_DIVISOR;
	uint32_t level = 0;
	while (joins && level < stack->depth && level < track->open.depth &&
	       stack->frames[level] == track->open.frames[level])
		level++;
	track_close(writer, span->thread, level);
	for (; level < stack->depth; level++) {
		event_begin(writer, "B", span->thread, joins ? track->end_ns : span->start_ns);
		emit_text(&writer->text, ",\"cat\":");
		emit_string(&writer->text, measures[writer->kind].name);
		emit_text(&writer->text, ",\"name\":");
		emit_key(&writer->text, &writer->labels.texts,
			 labels_number(&writer->labels, stack->frames[level]));
		emit_text(&writer->text, "}");
	}
	*track = (struct track){ *stack, span->end_ns };
	return true;
}

static bool instant_write(void *context, const struct observed_event *observed,
			  struct profattach_error *err)
{
	(void)err;
	struct writer *writer = context;
	if (!observed->plain)
		return true;
	const struct trace_metadata *metadata = observed->event->metadata;
	struct bytes *text = &writer->text;
	event_begin(writer, "i", observed->thread, observed->time_ns);
	emit_text(text, observed->event->thread->tid ? ",\"s\":\"t\"" : ",\"s\":\"p\"");
	emit_text(text, ",\"cat\":");
	emit_string(text, metadata->provider);
	emit_text(text, ",\"name\":");
	if (*metadata->name) {
		emit_string(text, metadata->name);
	} else {
		emit_text(text, "\"event ");
		emit_number(text, metadata->id);
		emit_text(text, "\"");
	}
	emit_text(text, ",\"args\":{\"fields\":");
	bool described = emit_fields(text, observed->event, &writer->scratch);
	emit_extras(text, writer->profile, &writer->labels, observed, described);
	emit_text(text, "}}");
	return true;
}

static enum measure kind_choose(const struct report *report)
{
	enum measure kind = measures[report->measure].kind;
	return kind <= MEASURE_WALL ? kind : profile_default_measure(report->profile);
}

static bool chrome_write(const struct report *report, FILE *out, struct profattach_error *err)
{
	const struct profile *profile = report->profile;
	SCOPED(writer_release) struct writer writer = { profile, out, kind_choose(report) };
	struct bytes *text = &writer.text;
	writer.tracks = calloc(profile->thread_count + 1, sizeof(*writer.tracks));
	if (!writer.tracks)
		return fail_memory(err);
	emit_text(text, "{\"traceEvents\":[");
	for (uint32_t i = 0; i < profile->thread_count; i++) {
		const struct profile_thread *thread = &profile->threads[i];
		if (!i || thread->pid != thread[-1].pid)
			name_write(&writer, i, "process_name", thread->process);
		if (thread->tid)
			name_write(&writer, i, "thread_name", thread->name);
	}
	for (size_t i = 0; profile->thread_count && i < profile->heap_point_count; i++) {
		event_begin(&writer, "C", 0, profile->heap_points[i].time_ns);
		emit_text(text, ",\"name\":\"Live heap\",\"args\":{\"bytes\":");
		emit_number(text, profile->heap_points[i].bytes);
		emit_text(text, "}}");
	}
	const struct profile_observer observer = { instant_write, span_write, &writer };
	if (!labels_create(profile, emit_quoted, &writer.labels, err) ||
	    !report_observe(report, &observer, err))
		return false;
	for (uint32_t i = 0; i < profile->thread_count; i++)
		track_close(&writer, i, 0);
	SCOPED_JSON json_object *facts = facts_json(profile);
	emit_text(text, "\n],\"otherData\":");
	emit_text(text, json_object_to_json_string_ext(facts, JSON_C_TO_STRING_NOSLASHESCAPE));
	emit_text(text, "}\n");
	return emit_finish(text, out, err);
}

const struct report_format format_chrome = {
	.name = "chrome",
	.extensions = { ".json" },
	.write = chrome_write,
};
