// profattach detach
#include "trigger/cli/command.h"

static bool run(struct invocation *invocation, struct profattach_error *err)
{
	const char *name = invocation->operand_count > 1 ? invocation->operands[1] : NULL;
	if (name && !*name)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "leave it out to detach everything",
			    "the name is empty");
	SCOPED_TARGET struct target target = TARGET_NONE;
	SCOPED_BYTES struct bytes names = { 0 };
	if (!cli_target(invocation, &target, err) ||
	    !target.backend->detach(&target, name, &invocation->operation, &names, err))
		return false;

	SCOPED_JSON json_object *reply = json_object_new_object();
	json_set_number(reply, "pid", target.process.pid);
	json_object *detached = json_set_array(reply, "detached");
	char *rest = bytes_extend(&names, 1) ? (char *)names.data : NULL;
	for (const char *line; (line = strsep(&rest, "\n")) && *line;) {
		json_object_array_add(detached, text_json(line));
		if (!invocation->json) {
			printf("detached ");
			text_print(stdout, line);
			(void)putchar('\n');
		}
	}
	if (invocation->json)
		cli_print_json(json_object_get(reply));
	else if (!json_object_array_length(detached))
		(void)puts("nothing is attached");
	return true;
}

const struct command command_detach = {
	.name = "detach",
	.operands = "PID [NAME]",
	.summary = "Stop and unload profilers, or end a recording",
	.details = "NAME is a profiler's name, GUID or file, or a recording's name from 'status'.\n"
		   "Without it everything is detached. A recording ends cleanly when one of its\n"
		   "profilers goes. The command returns once the library is unloaded.",
	.examples = "profattach detach 1234\nprofattach detach 1234 hello\n",
	.operands_min = 1,
	.operands_max = 2,
	.options = (const struct command_option[]){ OPTION_TIMEOUT, OPTION_RUNTIME, { 0 } },
	.run = run,
};
