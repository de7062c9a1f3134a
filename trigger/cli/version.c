// profattach version
#include "trigger/cli/command.h"

static const char *mode_name(const struct target_version *version)
{
	return version->always_on ? "always-on" : "on-demand";
}

static json_object *version_json(pid_t pid, const struct target_version *version)
{
	json_object *reply = json_object_new_object();
	json_set_number(reply, "pid", pid);
	json_object *runtime = json_set_object(reply, "runtime");
	json_set_text(runtime, "name", version->runtime_name);
	json_set_text(runtime, "version",
		      version->runtime_version[0] ? version->runtime_version : NULL);
	json_object *agent =
		json_set(reply, "agent", version->has_agent ? json_object_new_object() : NULL);
	if (agent) {
		json_set_text(agent, "version", version->agent_version);
		json_set_text(agent, "min_trigger_version", version->min_trigger_version);
		json_set_text(agent, "mode", mode_name(version));
		json_set_text(agent, "pipe", version->pipe);
		json_set_text(agent, "event", version->event);
	}
	return reply;
}

static bool run(struct invocation *invocation, struct profattach_error *err)
{
	SCOPED_TARGET struct target target = TARGET_NONE;
	struct target_version version;
	if (!cli_target(invocation, &target, err) ||
	    !target.backend->version(&target, &invocation->operation, &version, err))
		return false;
	if (invocation->json) {
		cli_print_json(version_json(target.process.pid, &version));
		return true;
	}
	printf("runtime  %s ", version.runtime_name);
	text_print(stdout, version.runtime_version);
	if (!version.has_agent) {
		printf("\nagent    none\n");
		return true;
	}
	printf("\nagent    %s, %s, for triggers from %s\npipe     ", version.agent_version,
	       mode_name(&version), version.min_trigger_version);
	text_print(stdout, version.pipe);
	(void)putchar('\n');
	return true;
}

const struct command command_version = {
	.name = "version",
	.operands = "PID",
	.summary = "Show a process's runtime and agent version",
	.details = "It never loads anything into the process. For the version of this command,\n"
		   "use 'profattach --version'.",
	.examples = "profattach version 1234\nprofattach version redis-server --json\n",
	.operands_min = 1,
	.operands_max = 1,
	.options = (const struct command_option[]){ OPTION_TIMEOUT, OPTION_RUNTIME, { 0 } },
	.run = run,
};
