// Folded stacks: "root;caller;leaf VALUE", one line for each distinct stack.
#include "common/clock.h"
#include "trigger/report/emit.h"
#include "trigger/report/formats.h"

#include <ctype.h>

static void escape(struct bytes *text, const char *more, size_t size)
{
	text_append_visible(text, more, size);
	for (size_t i = 0; i < text->size; i++)
		if (text->data[i] == ';')
			text->data[i] = ':';
	// Readers would take the end of "worker 2" for the first value of a differential line.
	size_t at = text->size;
	while (at && (isdigit(text->data[at - 1]) || text->data[at - 1] == '.'))
		at--;
	if (at && text->data[at - 1] == ' ')
		text->data[at - 1] = '_';
}

static uint32_t root_label(struct labels *labels, const struct profile_thread *thread,
			   void (*spell)(struct bytes *, const struct profile_thread *))
{
	SCOPED_BYTES struct bytes plain = { 0 }, escaped = { 0 };
	spell(&plain, thread);
	escape(&escaped, (char *)plain.data, plain.size);
	return plain.failed || escaped.failed
		       ? INTERN_NONE
		       : intern_add(&labels->texts, escaped.data, escaped.size);
}

// Stacks that differ only in their thread or their modules become one line.
static bool lines_merge(const struct report *report, struct labels *labels, struct intern *lines,
			struct bytes *values)
{
	const struct profile *profile = report->profile;
	SCOPED_BYTES struct bytes line = { 0 };
	for (size_t i = 0; i < profile->entry_count; i++) {
		const struct profile_entry *entry = &profile->entries[i];
		if (!entry->values[report->measure])
			continue;
		line.size = 0;
		if (report->options->roots) {
			const struct profile_thread *thread = &profile->threads[entry->thread];
			uint32_t roots[] = { root_label(labels, thread, emit_process),
					     root_label(labels, thread, emit_thread) };
			if (roots[0] == INTERN_NONE || roots[1] == INTERN_NONE)
				return false;
			bytes_append(&line, roots, sizeof(roots));
		}
		const struct profile_stack *stack = &profile->stacks[entry->stack];
		for (uint32_t level = 0; level < stack->depth; level++)
			BYTES_APPEND(&line, uint32_t, labels_number(labels, stack->frames[level]));
		uint32_t number = intern_add(lines, line.data, line.size);
		if (number == BYTES_COUNT(uint64_t, values))
			BYTES_APPEND(values, uint64_t, 0);
		if (number >= BYTES_COUNT(uint64_t, values))
			return false;
		BYTES_ITEMS(uint64_t, values)[number] += entry->values[report->measure];
	}
	return !line.failed;
}

static bool folded_write(const struct report *report, FILE *out, struct profattach_error *err)
{
	SCOPED_LABELS struct labels labels = { 0 };
	SCOPED(intern_release) struct intern lines = { 0 };
	SCOPED_BYTES struct bytes values = { 0 }, text = { 0 };
	if (!labels_create(report->profile, escape, &labels, err))
		return false;
	if (!lines_merge(report, &labels, &lines, &values))
		return fail_memory(err);

	uint64_t unit = measures[report->measure].unit == UNIT_NANOSECONDS ? NS_PER_US : 1;
	// What rounding takes from one line goes to the next, so that the total stays true.
	uint64_t carried = unit / 2;
	for (uint32_t i = 0; i < BYTES_COUNT(uint64_t, &values); i++) {
		uint64_t value = BYTES_ITEMS(uint64_t, &values)[i] + carried;
		carried = value % unit;
		if (value < unit)
			continue;
		size_t size;
		const uint32_t *line = intern_key(&lines, i, &size);
		for (size_t left = size / sizeof(*line); left--;) {
			emit_key(&text, &labels.texts, *line++);
			emit_text(&text, left ? ";" : " ");
		}
		emit_number(&text, value / unit);
		emit_text(&text, "\n");
		emit_spill(&text, out);
	}
	return emit_finish(&text, out, err);
}

const struct report_format format_folded = {
	.name = "folded",
	.extensions = { ".folded", ".collapsed" },
	.write = folded_write,
};
