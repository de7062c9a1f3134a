// profattach run
#include "trigger/cli/command.h"
#include "trigger/launch/environment.h"
#include "trigger/launch/launch.h"

// The agent cannot complain, so a misspelt mode is caught here.
static bool mode_check(const char *mode, struct profattach_error *err)
{
	return !mode || !*mode || strcasecmp(mode, "on-demand") == 0 ||
	       strcasecmp(mode, "always-on") == 0 ||
	       fail(err, PROFATTACH_BAD_ARGUMENT, 0, "PROFATTACH_MODE takes on-demand or always-on",
		    "there is no mode '%s'", mode);
}

static bool run(struct invocation *invocation, struct profattach_error *err)
{
	if (!invocation->program)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "write: profattach run -- COMMAND...",
			    "'run' needs a command");
	SCOPED_ENVIRONMENT struct environment environment = { 0 };
	if (!mode_check(getenv("PROFATTACH_MODE"), err) ||
	    !environment_create(&environment, environ, err) ||
	    !environment_preload(&environment, err))
		return false;
	(void)execvpe(invocation->program[0], invocation->program,
		      environment_entries(&environment));
	return fail_to_start(invocation->program[0], errno, err);
}

const struct command command_run = {
	.name = "run",
	.operands = "-- COMMAND...",
	.summary = "Run a command with the agent preloaded",
	.details = "The command takes this process's place, so it has the same PID, streams and\n"
		   "exit status. It and its children can then be attached to without ptrace.",
	.examples = "profattach run -- redis-server &\n"
		    "PROFATTACH_MODE=always-on profattach run -- ./server --port 8080\n",
	.takes_program = true,
	.run = run,
};
