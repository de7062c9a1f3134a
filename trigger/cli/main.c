// Picks the command, runs it, and turns its error into a message and an exit status.
#include "trigger/cli/commands.h"

#include "common/version.h"
#include "trigger/cli/completion.h"
#include "trigger/cli/manual.h"

const struct command *const commands[] = {
	&command_record, &command_report, &command_top,	    &command_run,    &command_attach,
	&command_detach, &command_list,	  &command_version, &command_status, &command_doctor,
};
const size_t command_count = COUNT_OF(commands);

static bool command_find(const char *name, const struct command **command_out,
			 struct profattach_error *err)
{
	for (size_t i = 0; i < command_count; i++) {
		if (strcasecmp(commands[i]->name, name) == 0) {
			*command_out = commands[i];
			return true;
		}
	}
	return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "'profattach --help' lists the commands",
		    "there is no command '%s'", name);
}

static bool is_one_of(const char *word, const char *one, const char *other)
{
	return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

static bool dispatch(struct invocation *invocation, int argc, char **argv,
		     struct profattach_error *err)
{
	if (!argc)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0,
			    "try 'profattach record PID'; 'profattach --help' lists the commands",
			    "no command was given");
	if (is_one_of(argv[0], "--version", "-V"))
		return printf("profattach %s\n", VERSION_TEXT) > 0;
	// The build makes the manual pages and the completion scripts with these two.
	if (argc == 2 && strcmp(argv[0], "--write-manual") == 0)
		return manual_write(argv[1], err);
	if (strcmp(argv[0], "--completion-table") == 0) {
		completion_print_table(stdout);
		return true;
	}
	bool wants_help = is_one_of(argv[0], "--help", "-h") || strcmp(argv[0], "help") == 0;
	if (wants_help && argc == 1) {
		help_print_overview(stdout);
		return true;
	}
	if (!command_find(argv[wants_help], &invocation->command, err))
		return false;
	if (!wants_help && !invocation_parse(invocation, argc, argv, err))
		return false;
	if (wants_help || cli_option(invocation, "help")) {
		help_print_command(stdout, invocation->command);
		return true;
	}
	return invocation->command->run(invocation, err);
}

int main(int argc, char **argv)
{
	// Found ahead of parsing, so that a usage error is JSON too.
	struct invocation invocation = { .progress_fd = -1 };
	for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
		invocation.json |= strcmp(argv[i], "--json") == 0;
	int skipped = argc > 1 && strcmp(argv[1], "--json") == 0 ? 2 : 1;

	struct profattach_error err = { .cause = PROFATTACH_FAILED, .remedy = "try again" };
	bool done = cli_stdout_open(&err) &&
		    dispatch(&invocation, argc - skipped, argv + skipped, &err) &&
		    cli_stdout_flush(&err);
	bytes_release(&invocation.given);
	if (done)
		return invocation.exit_status;
	cli_print_error(&invocation, &err);
	return (int)err.cause;
}
