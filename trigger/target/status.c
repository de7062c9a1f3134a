// Parses status lines. Kinds and columns that it does not know are skipped.
#include "trigger/target/status.h"

enum {
	COLUMNS_MAX = 6
};

// A column's name may start with '#' for a number or '?' for a flag.
static const struct kind {
	const char *word, *array;
	const char *columns[COLUMNS_MAX];
} kinds[] = {
	{ "profiler", "profilers", { "name", "id", "path", "state", "recording" } },
	{ "recording", "recordings", { "name", "state" } },
	{ "provider", "providers", { "name", "guid", "?enabled" } },
	{ "event", "events", { "name", "#id", "#version", "#level", "keywords", "?enabled" } },
};

static json_object *row_parse(const struct kind *kind, char *rest)
{
	json_object *row = json_object_new_object();
	for (size_t i = 0; i < COLUMNS_MAX && kind->columns[i]; i++) {
		const char *column = kind->columns[i], *cell = strsep(&rest, "\t");
		json_object *value = !cell || !*cell ? NULL
				     : *column == '#'
					     ? json_object_new_int64(strtoll(cell, NULL, 10))
				     : *column == '?' ? json_object_new_boolean(*cell == '1')
						      : text_json(cell);
		json_set(row, column + strspn(column, "#?"), value);
	}
	return row;
}

json_object *status_json(struct bytes *lines)
{
	json_object *status = json_object_new_object(), *events = NULL;
	for (size_t i = 0; i < COUNT_OF(kinds) - 1; i++)
		json_set_array(status, kinds[i].array);
	char *rest = bytes_extend(lines, 1) ? (char *)lines->data : NULL;
	for (char *line; (line = strsep(&rest, "\n"));) {
		const char *word = strsep(&line, "\t");
		for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
			// Events belong to the provider before them.
			json_object *array = strcmp(word, "event") == 0
						     ? events
						     : json_object_object_get(status, kind->array);
			if (strcmp(word, kind->word) != 0 || !array)
				continue;
			json_object *row = row_parse(kind, line);
			json_object_array_add(array, row);
			if (strcmp(word, "provider") == 0)
				events = json_set_array(row, "events");
		}
	}
	return status;
}

json_object *status_query(const struct target *target, const struct operation *operation,
			  struct profattach_error *err)
{
	SCOPED_BYTES struct bytes lines = { 0 };
	if (!target->backend->status(target, operation, &lines, err))
		return NULL;
	json_object *status = status_json(&lines);
	json_set_number(status, "pid", target->process.pid);
	return status;
}
