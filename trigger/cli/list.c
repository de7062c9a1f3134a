// profattach list
#include "trigger/target/list.h"
#include "trigger/cli/command.h"

static void row_print(const struct listed_process *process, void *context)
{
	size_t *rows = context;
	if (!(*rows)++)
		printf("%8s %6s  %-8s%-11s%s\n", "PID", "UID", "RUNTIME", "STATE", "COMMAND");
	printf("%8d %6u  %-8s%-11s", process->pid, process->uid, process->runtime,
	       listed_state_name(process->state));
	text_print(stdout, process->command);
	(void)putchar('\n');
}

static void row_add(const struct listed_process *process, void *array)
{
	json_object *row = json_object_new_object();
	json_set_number(row, "pid", process->pid);
	json_set_number(row, "uid", process->uid);
	json_set_text(row, "runtime", process->runtime);
	json_set_text(row, "state", listed_state_name(process->state));
	json_set_text(row, "name", process->name);
	json_set_text(row, "command", process->command);
	json_object_array_add(array, row);
}

static bool run(struct invocation *invocation, struct profattach_error *err)
{
	bool all = cli_option(invocation, "all");
	if (invocation->json) {
		SCOPED_JSON json_object *reply = json_object_new_object();
		json_object *rows = json_object_new_array();
		json_set(reply, "processes", rows);
		if (!target_list(all, &invocation->operation, row_add, rows, err))
			return false;
		cli_print_json(json_object_get(reply));
		return true;
	}
	size_t rows = 0;
	if (!target_list(all, &invocation->operation, row_print, &rows, err))
		return false;
	if (!rows)
		operation_notice(
			&invocation->operation,
			"no process listens; --all adds those that can be given the agent");
	return true;
}

const struct command command_list = {
	.name = "list",
	.operands = "",
	.summary = "List the processes that can be attached to",
	.details = "Shows those with a running agent, and .NET processes. None of them is woken.\n"
		   "With --all it adds those that an attach would start an agent in: 'dormant'\n"
		   "ones have it mapped from before, and 'loadable' ones do not.",
	.examples = "profattach list\nprofattach list --all --json\n",
	.options =
		(const struct command_option[]){
			{ "all", 'a', NULL, "Include processes with no running agent" },
			{ 0 },
		},
	.run = run,
};
