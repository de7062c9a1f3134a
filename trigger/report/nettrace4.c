// Exports samples as those of .NET's sample profiler, with the other events between them.
//
// Readers give a sample all the time up to its thread's next one. So each thread's samples are laid
// end to end, in their order and each as long as it weighs, and an empty one closes the last.
#include "trigger/report/nettrace4.h"

#include "trigger/nettrace/clr_events.h"
#include "trigger/nettrace/downgrade.h"
#include "trigger/nettrace/reader.h"
#include "trigger/profile/array.h"
#include "trigger/profile/passes.h"
#include "trigger/profile/roles.h"
#include "trigger/report/nettrace4_rundown.h"

#include <inttypes.h>

enum {
	SAMPLE_EXTERNAL = 1,
	SAMPLE_MANAGED = 2,
	EARLIEST_NS = 1000, // Readers give no weight to a sample at the very start.
};

struct sample {
	uint64_t time_ns;
	uint32_t lane, stack; // The stack is INTERN_NONE in a closing sample.
};

// The samples of one thread id.
struct lane {
	uint64_t tid, end_ns;
	uint32_t open_stack; // Of the last sample written, plus one.
};

struct exporter {
	const struct report *report;
	FILE *out;
	struct writer4 *writer;
	uint64_t start_ns, last_ns;
	uint32_t sample_kind;
	struct bytes waits; // A bool for each stack.
	struct intern tids;
	struct bytes lanes, samples;
	size_t samples_written;
	struct bytes kinds; // The writer's number for each of the reader's, or 0.
	struct bytes frames, converted, scratch;
	uint64_t left_out;
	bool has_native_events;
};

static void exporter_release(struct exporter *exporter)
{
	writer4_destroy(exporter->writer);
	intern_release(&exporter->tids);
	ARRAYS_RELEASE(&exporter->waits, &exporter->lanes, &exporter->samples, &exporter->kinds,
		       &exporter->frames, &exporter->converted, &exporter->scratch);
}

static bool file_write(void *context, const void *data, size_t size, struct profattach_error *err)
{
	(void)err;
	(void)fwrite(data, 1, size, context);
	return true;
}

static bool header_take(void *context, const struct trace_info *info, struct profattach_error *err)
{
	struct exporter *exporter = context;
	exporter->start_ns = info->start_ns;
	exporter->writer = writer4_create((struct sink){ file_write, exporter->out }, info);
	// The rest of the trace is not wanted, and a writer says that this was no failure.
	return fail_memory(err);
}

static bool exporter_begin(struct exporter *exporter, struct profattach_error *err)
{
	const struct profile *profile = exporter->report->profile;
	SCOPED_TRACE_READER struct trace_reader *reader =
		trace_reader_create(exporter->report->path,
				    (struct trace_consumer){ header_take, .context = exporter });
	bool *waits = bytes_extend(&exporter->waits, profile->stack_count);
	if (!reader || !waits)
		return fail_memory(err);
	for (size_t i = 0; i < profile->entry_count; i++)
		waits[profile->entries[i].stack] |=
			profile->entries[i].values[MEASURE_WAITING] != 0;
	(void)(report_replay(exporter->report, trace_reader_sink(reader), err) &&
	       trace_reader_finish(reader, err));
	if (!exporter->writer)
		return false;
	exporter->sample_kind =
		writer4_kind(exporter->writer,
			     &(struct trace_metadata){ .provider = SAMPLE_PROVIDER, .name = "" });
	return true;
}

// What belongs to a process as a whole goes to its main thread.
static uint64_t thread_id(const struct exporter *exporter, uint32_t number)
{
	const struct profile_thread *thread = &exporter->report->profile->threads[number];
	return thread->tid ? thread->tid : thread->pid;
}

static bool span_take(void *context, const struct observed_span *span, struct profattach_error *err)
{
	struct exporter *exporter = context;
	enum measure measure = exporter->report->measure;
	if (span->kind != measures[measure].kind ||
	    measure == (exporter->waits.data[span->stack] ? MEASURE_RUNNING : MEASURE_WAITING))
		return true;
	uint64_t tid = thread_id(exporter, span->thread);
	uint32_t number = intern_add(&exporter->tids, &tid, sizeof(tid));
	if (number == BYTES_COUNT(struct lane, &exporter->lanes))
		BYTES_APPEND(&exporter->lanes, struct lane, tid, span->start_ns + EARLIEST_NS);
	if (number >= BYTES_COUNT(struct lane, &exporter->lanes))
		return fail_memory(err);
	struct lane *lane = &BYTES_ITEMS(struct lane, &exporter->lanes)[number];
	BYTES_APPEND(&exporter->samples, struct sample, lane->end_ns, number, span->stack);
	lane->end_ns += span->end_ns - span->start_ns;
	return true;
}

static int sample_compare(const void *first, const void *second)
{
	const struct sample *a = first, *b = second;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	if (a->lane != b->lane)
		return a->lane < b->lane ? -1 : 1;
	return (a->stack > b->stack) - (a->stack < b->stack);
}

static bool samples_lay_out(struct exporter *exporter, struct profattach_error *err)
{
	if (!report_observe(exporter->report,
			    &(struct profile_observer){ .span = span_take, .context = exporter },
			    err))
		return false;
	for (uint32_t i = 0; i < BYTES_COUNT(struct lane, &exporter->lanes); i++)
		BYTES_APPEND(&exporter->samples, struct sample,
			     BYTES_ITEMS(struct lane, &exporter->lanes)[i].end_ns, i, INTERN_NONE);
	if (exporter->samples.size)
		qsort(exporter->samples.data, BYTES_COUNT(struct sample, &exporter->samples),
		      sizeof(struct sample), sample_compare);
	return !exporter->samples.failed || fail_memory(err);
}

// Writes the event with `depth` frames of a stack, from `first_level` on.
static void event_write(struct exporter *exporter, struct writer4_event event, uint32_t stack,
			uint32_t first_level, uint32_t depth)
{
	exporter->frames.size = 0;
	while (depth--)
		BYTES_APPEND(&exporter->frames, uint64_t,
			     rundown_address(exporter->report->profile->stacks[stack]
						     .frames[first_level + depth]));
	event.frames = BYTES_ITEMS(uint64_t, &exporter->frames);
	event.frame_count = (uint32_t)BYTES_COUNT(uint64_t, &exporter->frames);
	exporter->last_ns = event.time_ns += exporter->start_ns;
	writer4_event(exporter->writer, &event);
}

static void sample_write(struct exporter *exporter, struct sample sample)
{
	struct lane *lane = &BYTES_ITEMS(struct lane, &exporter->lanes)[sample.lane];
	bool closing = sample.stack == INTERN_NONE;
	uint32_t type =
		closing || exporter->waits.data[sample.stack] ? SAMPLE_EXTERNAL : SAMPLE_MANAGED;
	lane->open_stack = sample.stack + 1;
	event_write(exporter,
		    (struct writer4_event){ exporter->sample_kind, lane->tid, sample.time_ns, &type,
					    sizeof(type) },
		    sample.stack, 0,
		    closing ? 0 : exporter->report->profile->stacks[sample.stack].depth);
}

static void samples_write_until(struct exporter *exporter, uint64_t time_ns)
{
	const struct sample *samples = BYTES_ITEMS(struct sample, &exporter->samples);
	size_t count = BYTES_COUNT(struct sample, &exporter->samples),
	       *next = &exporter->samples_written;
	for (; *next < count && samples[*next].time_ns <= time_ns; ++*next)
		sample_write(exporter, samples[*next]);
}

static bool is_carried(const struct exporter *exporter, const struct observed_event *observed)
{
	enum role role = role_of(observed->event->metadata);
	if (role == ROLE_ALLOC || role == ROLE_FREE)
		return measures[exporter->report->measure].kind == MEASURE_ALLOCATED;
	return role == ROLE_PLAIN && observed->plain;
}

static bool event_take(void *context, const struct observed_event *observed,
		       struct profattach_error *err)
{
	struct exporter *exporter = context;
	const struct trace_event *event = observed->event;
	struct slice payload;
	if (!is_carried(exporter, observed))
		return true;
	if (!downgrade_payload(event, &exporter->converted, &exporter->scratch, &payload)) {
		exporter->left_out++;
		return true;
	}
	uint32_t *kind = array_item(&exporter->kinds, event->metadata->index, sizeof(*kind));
	if (!kind)
		return fail_memory(err);
	if (!*kind)
		*kind = writer4_kind(exporter->writer, event->metadata);

	exporter->has_native_events = exporter->report->measure != MEASURE_THREAD_TIME;
	uint64_t tid = thread_id(exporter, observed->thread);
	samples_write_until(exporter, observed->time_ns);
	event_write(exporter,
		    (struct writer4_event){ *kind, tid, observed->time_ns, payload.data,
					    (uint32_t)payload.size, .activity = event->activity },
		    observed->stack, observed->first_level, observed->depth);
	// `dotnet-trace report` lets an event end the sample before it, so that one is begun again.
	uint32_t lane = intern_find(&exporter->tids, &tid, sizeof(tid));
	uint32_t open_stack = lane == INTERN_NONE
				      ? 0
				      : BYTES_ITEMS(struct lane, &exporter->lanes)[lane].open_stack;
	if (open_stack)
		sample_write(exporter, (struct sample){ observed->time_ns, lane, open_stack - 1 });
	return true;
}

static bool nettrace4_write(const struct report *report, FILE *out, struct profattach_error *err)
{
	SCOPED(exporter_release) struct exporter exporter = { report, out };
	if (!exporter_begin(&exporter, err) || !samples_lay_out(&exporter, err) ||
	    !report_observe(report, &(struct profile_observer){ event_take, .context = &exporter },
			    err))
		return false;
	samples_write_until(&exporter, UINT64_MAX);
	if (!rundown_write(exporter.writer, report->profile, exporter.last_ns) ||
	    exporter.frames.failed)
		return fail_memory(err);
	writer4_dropped(exporter.writer, 0, report->profile->dropped);
	if (exporter.left_out)
		operation_notice(report->operation,
				 "%" PRIu64
				 " events are left out: they are malformed, or too long as UTF-16",
				 exporter.left_out);
	if (exporter.samples.size && exporter.has_native_events)
		operation_notice(report->operation,
				 "'dotnet-trace report' also counts the time around a program's "
				 "own events, so its percentages will be low; 'convert' does not");
	if (measures[report->measure].kind == MEASURE_ALLOCATED)
		operation_notice(report->operation, "allocations are written as events, as .NET's "
						    "samples can stand only for time");
	return writer4_finish(exporter.writer, err);
}

const struct report_format format_nettrace4 = {
	.name = "nettrace4",
	.detail = PROFILE_BY_FUNCTION,
	.binary = true,
	.write = nettrace4_write,
};
