// speedscope's own format: a sampled profile for each thread of a time measure, and one for each of
// the other measures.
#include "common/version.h"
#include "trigger/report/emit.h"
#include "trigger/report/formats.h"

// A stack and its weight, with the thread that it is shown under.
struct sample {
	uint32_t thread, stack;
	uint64_t weight;
};

struct group {
	uint32_t thread;
	size_t first, count;
	uint64_t weight;
};

struct writer {
	const struct profile *profile;
	FILE *out;
	struct bytes text, name;
	struct bytes samples, groups;
	struct bytes stack_texts, stack_ends; // Each stack is spelled once.
	bool any_profile;
};

static void writer_release(struct writer *writer)
{
	ARRAYS_RELEASE(&writer->text, &writer->name, &writer->samples, &writer->groups,
		       &writer->stack_texts, &writer->stack_ends);
}

static void frames_write(struct writer *writer)
{
	struct bytes *text = &writer->text;
	for (size_t i = 0; i < writer->profile->frame_count; i++) {
		const struct profile_frame *frame = &writer->profile->frames[i];
		writer->name.size = 0;
		emit_frame(&writer->name, frame);
		emit_text(text, i ? ",\n{\"name\":" : "\n{\"name\":");
		emit_quoted(text, (char *)writer->name.data, writer->name.size);
		// The viewer shows `file`, and groups colours by it.
		if (*frame->file || *frame->module) {
			emit_text(text, ",\"file\":");
			emit_string(text, *frame->file ? frame->file : frame->module);
		}
		if (frame->line) {
			emit_text(text, ",\"line\":");
			emit_number(text, frame->line);
		}
		emit_text(text, "}");
		emit_spill(text, writer->out);
	}
}

static bool stacks_spell(struct writer *writer)
{
	BYTES_APPEND(&writer->stack_ends, size_t, 0);
	for (size_t i = 0; i < writer->profile->stack_count; i++) {
		const struct profile_stack *stack = &writer->profile->stacks[i];
		for (uint32_t level = 0; level < stack->depth; level++) {
			emit_text(&writer->stack_texts, level ? "," : "[");
			emit_number(&writer->stack_texts, stack->frames[level]);
		}
		emit_text(&writer->stack_texts, "]");
		BYTES_APPEND(&writer->stack_ends, size_t, writer->stack_texts.size);
	}
	return !writer->stack_texts.failed && !writer->stack_ends.failed;
}

static bool is_by_thread(enum measure measure)
{
	return measure <= MEASURE_WALL;
}

// The `index`th run where the order was kept, or else the `index`th entry.
static struct sample sample_at(const struct profile *profile, enum measure measure, size_t index)
{
	bool ordered = profile->run_count && is_by_thread(measure);
	const struct profile_run *run = ordered ? &profile->runs[index] : NULL;
	const struct profile_entry *entry = &profile->entries[run ? run->entry : index];
	return (struct sample){ is_by_thread(measure) ? entry->thread : 0, entry->stack,
				!run		       ? entry->values[measure]
				: run->kind == measure ? run->value
						       : 0 };
}

static int group_compare(const void *one, const void *other)
{
	const struct group *a = one, *b = other;
	if (a->weight != b->weight)
		return a->weight < b->weight ? 1 : -1;
	return a->thread < b->thread ? -1 : 1;
}

// A counting sort by thread, which keeps the order within each. The heaviest thread comes first.
static bool samples_group(struct writer *writer, enum measure measure)
{
	const struct profile *profile = writer->profile;
	size_t count = profile->run_count && is_by_thread(measure) ? profile->run_count
								   : profile->entry_count;
	writer->groups.size = writer->samples.size = 0;
	struct group *groups =
		bytes_extend(&writer->groups, profile->thread_count * sizeof(*groups));
	struct sample *samples = bytes_reserve(&writer->samples, count * sizeof(*samples));
	if (!groups || !samples)
		return false;
	for (size_t i = 0; i < count; i++) {
		struct sample sample = sample_at(profile, measure, i);
		groups[sample.thread].count += sample.weight != 0;
		groups[sample.thread].weight += sample.weight;
	}
	for (size_t i = 0, first = 0; i < profile->thread_count; i++) {
		size_t size = groups[i].count;
		groups[i] = (struct group){ (uint32_t)i, first, 0, groups[i].weight };
		first += size;
	}
	for (size_t i = 0; i < count; i++) {
		struct sample sample = sample_at(profile, measure, i);
		if (sample.weight)
			samples[groups[sample.thread].first + groups[sample.thread].count++] =
				sample;
	}
	qsort(groups, profile->thread_count, sizeof(*groups), group_compare);
	return true;
}

static void group_write(struct writer *writer, enum measure measure, const struct group *group)
{
	static const char *const units[] = {
		[UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes", [UNIT_COUNT] = "none"
	};
	struct bytes *text = &writer->text, *name = &writer->name;
	name->size = 0;
	emit_text(name, measures[measure].title);
	if (is_by_thread(measure) && group->count) {
		emit_text(name, ": ");
		emit_thread(name, &writer->profile->threads[group->thread]);
		emit_text(name, writer->profile->run_count ? "" : ", not in time order");
	}
	emit_text(text, writer->any_profile ? ",\n" : "\n");
	writer->any_profile = true;
	emit_text(text, "{\"type\":\"sampled\",\"name\":");
	emit_quoted(text, (char *)name->data, name->size);
	emit_text(text, ",\"unit\":");
	emit_string(text, units[measures[measure].unit]);
	emit_text(text, ",\"startValue\":0,\"endValue\":");
	emit_number(text, group->weight);

	const struct sample *samples = BYTES_ITEMS(struct sample, &writer->samples);
	const size_t *ends = BYTES_ITEMS(size_t, &writer->stack_ends);
	emit_text(text, ",\"samples\":[");
	for (size_t i = 0; i < group->count; i++) {
		uint32_t stack = samples[group->first + i].stack;
		emit_text(text, i ? "," : "");
		bytes_append(text, writer->stack_texts.data + ends[stack],
			     ends[stack + 1] - ends[stack]);
		emit_spill(text, writer->out);
	}
	emit_text(text, "],\"weights\":[");
	for (size_t i = 0; i < group->count; i++) {
		emit_text(text, i ? "," : "");
		emit_number(text, samples[group->first + i].weight);
		emit_spill(text, writer->out);
	}
	emit_text(text, "]}");
}

static bool measure_write(struct writer *writer, enum measure measure)
{
	if (!writer->profile->totals[measure].value)
		return true;
	if (!samples_group(writer, measure))
		return false;
	FOR_EACH (const struct group, group, &writer->groups)
		if (group->count)
			group_write(writer, measure, group);
	return true;
}

static bool speedscope_write(const struct report *report, FILE *out, struct profattach_error *err)
{
	SCOPED(writer_release) struct writer writer = { report->profile, out };
	struct bytes *text = &writer.text;
	emit_text(text, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
			"\"exporter\":\"profattach@" VERSION_TEXT "\",\"name\":");
	emit_string(text,
		    *report->profile->command ? report->profile->command : basename(report->path));
	emit_text(text, ",\"activeProfileIndex\":0,\"shared\":{\"frames\":[");
	frames_write(&writer);
	emit_text(text, "]},\"profiles\":[");
	bool written = stacks_spell(&writer) && measure_write(&writer, report->measure);
	for (enum measure measure = 0; written && measure < MEASURE_COUNT; measure++)
		written = measure == report->measure || measure_write(&writer, measure);
	// The viewer cannot open a file with no profile.
	if (!writer.any_profile)
		group_write(&writer, report->measure, &(struct group){ 0 });
	emit_text(text, "]}\n");
	return written && !writer.name.failed ? emit_finish(text, out, err) : fail_memory(err);
}

const struct report_format format_speedscope = {
	.name = "speedscope",
	.extensions = { ".speedscope.json", ".speedscope" },
	.ordered = true,
	.write = speedscope_write,
};
