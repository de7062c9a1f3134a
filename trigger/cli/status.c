// profattach status
#include "trigger/target/status.h"
#include "trigger/cli/command.h"

// Prints `before` and the member, unless that is null.
static void cell_print(const char *before, json_object *row, const char *key)
{
	const char *text = json_object_get_string(json_object_object_get(row, key));
	if (text) {
		(void)fputs(before, stdout);
		text_print(stdout, text);
	}
}

static const char *switch_name(json_object *row)
{
	return json_object_get_boolean(json_object_object_get(row, "enabled")) ? "on" : "off";
}

static json_object *row_at(json_object *parent, const char *array, size_t index)
{
	return json_object_array_get_idx(json_object_object_get(parent, array), index);
}

static void status_print(json_object *status)
{
	json_object *row, *event;
	if (!row_at(status, "profilers", 0) && !row_at(status, "recordings", 0))
		(void)puts("nothing is attached");
	for (size_t i = 0; (row = row_at(status, "recordings", i)); i++) {
		cell_print("recording  ", row, "name");
		cell_print("  ", row, "state");
		(void)putchar('\n');
	}
	for (size_t i = 0; (row = row_at(status, "profilers", i)); i++) {
		cell_print("profiler   ", row, "name");
		cell_print("  ", row, "state");
		cell_print(" in ", row, "recording");
		cell_print("  ", row, "id");
		cell_print("  ", row, "path");
		(void)putchar('\n');
	}
	for (size_t i = 0; (row = row_at(status, "providers", i)); i++) {
		cell_print("provider   ", row, "name");
		printf("  %s", switch_name(row));
		cell_print("  ", row, "guid");
		(void)putchar('\n');
		for (size_t j = 0; (event = row_at(row, "events", j)); j++) {
			cell_print("  event    ", event, "name");
			printf("  %s", switch_name(event));
			cell_print("  id ", event, "id");
			cell_print(", version ", event, "version");
			cell_print(", level ", event, "level");
			cell_print(", keywords ", event, "keywords");
			(void)putchar('\n');
		}
	}
}

static bool run(struct invocation *invocation, struct profattach_error *err)
{
	SCOPED_TARGET struct target target = TARGET_NONE;
	SCOPED_JSON json_object *status =
		cli_target(invocation, &target, err)
			? status_query(&target, &invocation->operation, err)
			: NULL;
	if (!status)
		return false;
	if (invocation->json)
		cli_print_json(json_object_get(status));
	else
		status_print(status);
	return true;
}

const struct command command_status = {
	.name = "status",
	.operands = "PID",
	.summary = "Show attached profilers, recordings and event providers",
	.details = "It never loads anything into the process.",
	.examples = "profattach status 1234\nprofattach status 1234 --json\n",
	.operands_min = 1,
	.operands_max = 1,
	.options = (const struct command_option[]){ OPTION_TIMEOUT, OPTION_RUNTIME, { 0 } },
	.run = run,
};
