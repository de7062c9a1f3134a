// page_from_json NEW.json [OLD.json]: prints the page of a profile that is given field by field, so
// that tests know every figure on it. tests/page/browser.py writes the input.
#include "trigger/report/html.h"

struct input {
	json_object *json;
	struct bytes entries, stacks, stack_frames, frames, threads, notes, points;
	struct profile profile;
};

static const char *text_at(json_object *object, const char *key)
{
	const char *text = json_object_get_string(json_object_object_get(object, key));
	return text ? text : "";
}

static uint64_t number_at(json_object *object, const char *key)
{
	return json_object_get_uint64(json_object_object_get(object, key));
}

// NULL past the end of the list, which may be absent.
static json_object *item_at(json_object *object, const char *key, size_t index)
{
	json_object *list = json_object_object_get(object, key);
	return list ? json_object_array_get_idx(list, index) : NULL;
}

static void entry_read(struct input *input, json_object *item)
{
	struct profile *profile = &input->profile;
	struct profile_entry entry = { .thread = (uint32_t)number_at(item, "thread"),
				       .stack = (uint32_t)profile->entry_count++ };
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
		entry.values[measure] = number_at(item, measures[measure].name);
		profile->totals[measure].value += entry.values[measure];
		profile->totals[measure].samples += entry.values[measure] != 0;
	}
	bytes_append(&input->entries, &entry, sizeof(entry));
	uint32_t depth = 0;
	for (char *rest = (char *)text_at(item, "stack"); *rest; depth++)
		BYTES_APPEND(&input->stack_frames, uint32_t, (uint32_t)strtoul(rest, &rest, 10));
	BYTES_APPEND(&input->stacks, struct profile_stack, NULL, depth);
}

static const struct profile *input_read(struct input *input, const char *path)
{
	json_object *json = input->json = json_object_from_file(path);
	json_object *item;
	struct profile *profile = &input->profile;
	for (size_t i = 0; (item = item_at(json, "entries", i)); i++)
		entry_read(input, item);
	for (size_t i = 0; (item = item_at(json, "frames", i)); i++)
		BYTES_APPEND(
			&input->frames, struct profile_frame, .function = text_at(item, "function"),
			.module = text_at(item, "module"), .file = text_at(item, "file"),
			.line = (uint32_t)number_at(item, "line"),
			.inlined = number_at(item, "inlined"),
			.unnamed = number_at(item, "unnamed"), .mark = number_at(item, "mark"));
	for (size_t i = 0; (item = item_at(json, "threads", i)); i++)
		BYTES_APPEND(&input->threads, struct profile_thread, number_at(item, "pid"),
			     number_at(item, "tid"), text_at(item, "name"),
			     text_at(item, "process"));
	for (size_t i = 0; (item = item_at(json, "notes", i)); i++)
		BYTES_APPEND(&input->notes, const char *, json_object_get_string(item));
	for (size_t i = 0; (item = item_at(json, "memory", i)); i++)
		BYTES_APPEND(&input->points, struct profile_heap_point, number_at(item, "ns"),
			     number_at(item, "bytes"));
	const uint32_t *frames = BYTES_ITEMS(uint32_t, &input->stack_frames);
	FOR_EACH (struct profile_stack, stack, &input->stacks) {
		stack->frames = frames;
		frames += stack->depth;
	}

	profile->entries = BYTES_ITEMS(struct profile_entry, &input->entries);
	profile->stacks = BYTES_ITEMS(struct profile_stack, &input->stacks);
	profile->stack_count = profile->entry_count;
	profile->frames = BYTES_ITEMS(struct profile_frame, &input->frames);
	profile->frame_count = BYTES_COUNT(struct profile_frame, &input->frames);
	profile->threads = BYTES_ITEMS(struct profile_thread, &input->threads);
	profile->thread_count = BYTES_COUNT(struct profile_thread, &input->threads);
	profile->notes = BYTES_ITEMS(const char *, &input->notes);
	profile->note_count = BYTES_COUNT(const char *, &input->notes);
	profile->heap_points = BYTES_ITEMS(struct profile_heap_point, &input->points);
	profile->heap_point_count = BYTES_COUNT(struct profile_heap_point, &input->points);
	profile->command = text_at(json, "command");
	profile->duration_ns = number_at(json, "duration_ns");
	profile->events = profile->events_unfiltered = number_at(json, "events");
	profile->dropped = number_at(json, "dropped");
	profile->rate_hz = (double)number_at(json, "rate_hz");
	profile->complete = !number_at(json, "partial");
	profile->totals[MEASURE_CPU].unsampled = number_at(json, "unsampled");
	return profile;
}

int main(int argc, char **argv)
{
	static struct input new, old;
	static const struct report_options options;
	struct report report = { .options = &options,
				 .profile = input_read(&new, argv[1]),
				 .baseline = argc > 2 ? input_read(&old, argv[2]) : NULL };
	report.measure = profile_default_measure(report.profile);
	struct profattach_error err;
	return !format_html.write(&report, stdout, &err);
}
