// Prints help from the table of commands.
#include "trigger/cli/commands.h"

void help_print_overview(FILE *out)
{
	(void)fputs("Attach a profiler to a running Linux process, and detach it again.\n\n"
		    "Usage: profattach COMMAND [OPTIONS]\n\nCommands:\n",
		    out);
	for (size_t i = 0; i < command_count; i++)
		(void)fprintf(out, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
	(void)fputs(
		"\nExamples:\n"
		"  profattach record 1234 -d 10s\n"
		"  profattach record -o profile.html -- ./server --port 8080\n\n"
		"'profattach COMMAND --help' has each command's options.\n"
		"Exit status: 0 done, 1 failed, 2 usage, 3 no such process, 4 not permitted,\n"
		"5 unsupported target or version, 6 timed out, 7 the profiler failed or refused.\n",
		out);
}

static void option_print(FILE *out, const struct command_option *option)
{
	enum {
		HELP_COLUMN = 28
	};
	int width =
		option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "%6s", "");
	width += fprintf(out, "--%s%s%s", option->name, option->value ? " " : "",
			 option->value ? option->value : "");
	if (width >= HELP_COLUMN - 1) {
		(void)fputc('\n', out);
		width = 0;
	}
	(void)fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", option->help);
}

void help_print_command(FILE *out, const struct command *command)
{
	(void)fprintf(out, "%s.\n\nUsage: profattach %s [OPTIONS] %s\n\n%s\n\nOptions:\n",
		      command->summary, command->name, command->operands, command->details);
	const struct command_option *options[COMMAND_OPTIONS_MAX];
	size_t count = command_options(command, options);
	for (size_t i = 0; i < count; i++)
		option_print(out, options[i]);
	(void)fputs("\nExamples:\n", out);
	for (const char *line = command->examples; *line;) {
		int length = (int)strcspn(line, "\n");
		(void)fprintf(out, "  %.*s\n", length, line);
		line += length + (line[length] == '\n');
	}
}
