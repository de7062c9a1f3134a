// Writes a profile, and its baseline, as the JSON that the scripts in page/ read.
//
// Both go into one tree of frames. Its nodes and the samples on them are flat runs of numbers,
// printed as they are found: there may be millions, too many to hold as JSON objects.
#include "trigger/report/html.h"

#include "trigger/report/facts.h"
#include "trigger/report/html_facts.h"

#include <inttypes.h>

extern const char html_page_before[], html_page_after[];

enum {
	SIDES_MAX = 2
};

struct page_function {
	uint32_t name, module, kind; // Texts.
};

// Addresses are left out, so that stacks which differ only in them share their nodes.
struct page_frame {
	uint32_t function, file, line, inlined;
};

// Node 0 is the root, so a key's node is its number plus one.
struct page_node {
	uint32_t parent, frame;
};

struct page_side {
	const struct profile *profile;
	struct bytes leaves; // The uint32_t node of each stack.
	uint32_t first_thread;
};

struct page {
	FILE *out;
	struct intern texts, functions, frames, nodes;
	struct page_side sides[SIDES_MAX];
	size_t side_count;
	bool out_of_memory;
};

static void page_release(struct page *page)
{
	intern_release(&page->texts);
	intern_release(&page->functions);
	intern_release(&page->frames);
	intern_release(&page->nodes);
	for (size_t i = 0; i < page->side_count; i++)
		bytes_release(&page->sides[i].leaves);
}

static uint32_t number_of(struct page *page, struct intern *table, const void *key, size_t size)
{
	uint32_t number = intern_add(table, key, size);
	page->out_of_memory |= number == INTERN_NONE;
	return number;
}

static uint32_t text_number(struct page *page, const char *text)
{
	return number_of(page, &page->texts, text, strlen(text));
}

// Of the made-up frames, some say what a sample was; the others stand where frames are missing.
static const char *frame_kind(const struct profile_frame *frame)
{
	if (!frame->mark)
		return frame->unnamed ? "unnamed" : "";
	const char *const gaps[] = { "[cut]", "[too deep]", "[unsampled]", "[no stack]" };
	for (size_t i = 0; i < COUNT_OF(gaps); i++)
		if (strcmp(frame->function, gaps[i]) == 0)
			return "gap";
	return "label";
}

static uint32_t frame_number(struct page *page, const struct profile_frame *frame)
{
	struct page_function function = { text_number(page, frame->function),
					  text_number(page, frame->module),
					  text_number(page, frame_kind(frame)) };
	struct page_frame key = { number_of(page, &page->functions, &function, sizeof(function)),
				  text_number(page, frame->file), frame->line, frame->inlined };
	return number_of(page, &page->frames, &key, sizeof(key));
}

static bool page_add(struct page *page, const struct profile *profile, uint32_t first_thread)
{
	struct page_side *side = &page->sides[page->side_count++];
	*side = (struct page_side){ .profile = profile, .first_thread = first_thread };
	SCOPED_BYTES struct bytes numbers = { 0 };
	uint32_t *frames = bytes_extend(&numbers, profile->frame_count * sizeof(*frames));
	uint32_t *leaves = bytes_extend(&side->leaves, profile->stack_count * sizeof(*leaves));
	if (!frames || !leaves)
		return false;
	for (size_t i = 0; i < profile->frame_count; i++)
		frames[i] = frame_number(page, &profile->frames[i]);
	for (size_t i = 0; i < profile->stack_count; i++) {
		const struct profile_stack *stack = &profile->stacks[i];
		for (uint32_t depth = 0; depth < stack->depth; depth++) {
			struct page_node node = { leaves[i], frames[stack->frames[depth]] };
			leaves[i] = number_of(page, &page->nodes, &node, sizeof(node)) + 1;
		}
	}
	return !page->out_of_memory;
}

// Releases the value. With no '<' in it, no text can end the script element or open a comment.
static void put_json(struct page *page, const char *before, json_object *value)
{
	const char *json = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
	page->out_of_memory |= !value || !json;
	(void)fputs(before, page->out);
	while (json && *json) {
		size_t size = strcspn(json, "<");
		(void)fwrite(json, 1, size, page->out);
		json += size;
		if (*json == '<') {
			(void)fputs("\\u003c", page->out);
			json++;
		}
	}
	json_object_put(value);
}

// Lists tables of uint32_t keys, such as struct page_frame, as arrays of arrays.
static void put_table(struct page *page, const char *name, const struct intern *table)
{
	(void)fprintf(page->out, ",\n\"%s\":[", name);
	for (uint32_t i = 0; i < table->count; i++) {
		size_t size;
		const uint32_t *fields = intern_key(table, i, &size);
		for (size_t at = 0; at < size / sizeof(*fields); at++)
			(void)fprintf(page->out, "%s%u", at ? "," : i ? ",[" : "[", fields[at]);
		(void)fputc(']', page->out);
	}
	(void)fputc(']', page->out);
}

static void put_stacks(struct page *page)
{
	(void)fputs(",\n\"texts\":[", page->out);
	for (uint32_t i = 0; i < page->texts.count; i++)
		put_json(page, i ? "," : "", html_text(intern_key(&page->texts, i, NULL)));
	(void)fputc(']', page->out);
	put_table(page, "functions", &page->functions);
	put_table(page, "frames", &page->frames);
	// A parent is given by how far back it is, which is mostly 1.
	(void)fputs(",\n\"nodes\":[", page->out);
	for (uint32_t i = 0; i < page->nodes.count; i++) {
		const struct page_node *node = intern_key(&page->nodes, i, NULL);
		(void)fprintf(page->out, "%s%u,%u", i ? "," : "", i + 1 - node->parent,
			      node->frame);
	}
	(void)fputc(']', page->out);
}

static void put_threads(struct page *page)
{
	json_object *threads = json_object_new_array();
	for (size_t side = 0; side < page->side_count; side++) {
		const struct profile *profile = page->sides[side].profile;
		for (size_t i = 0; i < profile->thread_count; i++) {
			const struct profile_thread *thread = &profile->threads[i];
			json_object *item = json_object_new_object();
			json_set_number(item, "pid", thread->pid);
			json_set_number(item, "tid", thread->tid);
			json_set(item, "name", html_text(thread->name));
			json_set(item, "process", html_text(thread->process));
			json_object_array_add(threads, item);
		}
	}
	put_json(page, ",\n\"threads\":", threads);
}

static void put_samples(struct page *page, const struct page_side *side, enum measure measure)
{
	(void)fprintf(page->out, ",\"%s\":[", side == page->sides ? "samples" : "old");
	const char *separator = "";
	for (size_t i = 0; i < side->profile->entry_count; i++) {
		const struct profile_entry *entry = &side->profile->entries[i];
		if (!entry->values[measure])
			continue;
		(void)fprintf(page->out, "%s%u,%u,%" PRIu64, separator,
			      BYTES_ITEMS(uint32_t, &side->leaves)[entry->stack],
			      side->first_thread + entry->thread, entry->values[measure]);
		separator = ",";
	}
	(void)fputc(']', page->out);
}

// A measure that was recorded is offered even at zero: no live bytes is an answer.
static bool is_recorded(const struct page *page, enum measure measure)
{
	for (size_t i = 0; i < page->side_count; i++)
		if (page->sides[i].profile->totals[measures[measure].kind].value)
			return true;
	return false;
}

static void put_measures(struct page *page, const struct report *report)
{
	put_json(page, ",\n\"firstMeasure\":", html_text(measures[report->measure].name));
	(void)fputs(",\"measures\":[", page->out);
	const char *separator = "";
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
		const struct measure_info *info = &measures[measure];
		if (measure != report->measure && !is_recorded(page, measure))
			continue;
		(void)fprintf(page->out, "%s\n{\"unit\":\"%s\",\"heap\":%s", separator,
			      facts_unit_name(measure),
			      info->kind == MEASURE_ALLOCATED ? "true" : "false");
		put_json(page, ",\"name\":", html_text(info->name));
		put_json(page, ",\"title\":", html_text(info->title));
		put_json(page, ",\"note\":", html_measure_note(report->profile, measure));
		for (size_t i = 0; i < page->side_count; i++)
			put_samples(page, &page->sides[i], measure);
		(void)fputc('}', page->out);
		separator = ",";
	}
	(void)fputc(']', page->out);
}

static void put_memory(struct page *page, const struct profile *profile)
{
	(void)fputs(",\n\"memory\":[", page->out);
	for (size_t i = 0; i < profile->heap_point_count; i++)
		(void)fprintf(page->out, "%s[%" PRIu64 ",%" PRIu64 "]", i ? "," : "",
			      profile->heap_points[i].time_ns, profile->heap_points[i].bytes);
	(void)fputc(']', page->out);
}

static bool html_write(const struct report *report, FILE *out, struct profattach_error *err)
{
	const struct profile *profile = report->profile;
	SCOPED(page_release) struct page page = { .out = out };
	if (!page_add(&page, profile, 0) ||
	    (report->baseline &&
	     !page_add(&page, report->baseline, (uint32_t)profile->thread_count)))
		return fail_memory(err);

	(void)fputs(html_page_before, out);
	put_json(&page, "{\"title\":", html_text(*profile->command ? profile->command : "Profile"));
	json_object *recordings = json_object_new_array();
	for (size_t i = 0; i < page.side_count; i++)
		json_object_array_add(recordings, html_recording(report, page.sides[i].profile));
	put_json(&page, ",\n\"recordings\":", recordings);
	put_stacks(&page);
	put_threads(&page);
	put_measures(&page, report);
	put_memory(&page, profile);
	(void)fputc('}', out);
	(void)fputs(html_page_after, out);
	return !page.out_of_memory || fail_memory(err);
}

const struct report_format format_html = {
	.name = "html",
	.extensions = { ".html", ".htm" },
	// The only detail that says which frames were inlined.
	.detail = PROFILE_BY_ADDRESS,
	.compares = true,
	.write = html_write,
};
