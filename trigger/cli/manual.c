// Writes the manual pages, in the man macros, from the table of commands.
#include "trigger/cli/manual.h"

#include "common/version.h"
#include "trigger/base/output.h"
#include "trigger/cli/commands.h"

// Left alone, roff would typeset these as characters that a shell does not understand.
static const char *const escapes[UINT8_MAX + 1] = {
	['-'] = "\\-",	 ['\\'] = "\\e",  ['\''] = "\\(aq", ['"'] = "\\(dq",
	['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",  ['|'] = "|\\:",
};

// Whole lines of text, where an empty one starts a paragraph.
static void lines_print(FILE *out, const char *text)
{
	while (*text) {
		const char *end = strchrnul(text, '\n');
		(void)fputs(text == end ? ".PP" : *text == '.' ? "\\&" : "", out);
		for (; text < end; text++)
			if (escapes[(uint8_t)*text])
				(void)fputs(escapes[(uint8_t)*text], out);
			else
				(void)fputc(*text, out);
		(void)fputc('\n', out);
		text += *text == '\n';
	}
}

static void head_print(FILE *out, const char *name, const char *summary)
{
	(void)fprintf(
		out,
		".TH %s 1 \"\" \"profattach %s\" \"profattach Manual\"\n.nr HY 0\n.nh\n.ad l\n"
		".SH NAME\n%s \\- ",
		name, VERSION_TEXT, name);
	lines_print(out, summary);
}

static void examples_print(FILE *out, const char *examples)
{
	(void)fputs(".SH EXAMPLES\n.EX\n", out);
	lines_print(out, examples);
	(void)fputs(".EE\n", out);
}

static void option_print(FILE *out, const struct command_option *option)
{
	(void)fputs(".TP\n\\fB", out);
	if (option->letter)
		(void)fprintf(out, "\\-%c\\fR, \\fB", option->letter);
	for (const char *word = option->name; *word;) {
		int length = (int)strcspn(word, "-");
		(void)fprintf(out, "%s\\-%.*s", word == option->name ? "\\-" : "", length, word);
		word += length + (word[length] == '-');
	}
	(void)fputs(option->value ? " \\fI" : "\n", out);
	lines_print(out, option->value ? option->value : "");
	(void)fputs("\\fR", out);
	lines_print(out, option->help);
}

static void command_print(FILE *out, const struct command *command)
{
	(void)fprintf(out, ".SH SYNOPSIS\n.B profattach %s\n[OPTIONS]\n", command->name);
	lines_print(out, command->operands);
	(void)fputs(".SH DESCRIPTION\n", out);
	lines_print(out, command->details);
	(void)fputs(".SH OPTIONS\n", out);
	const struct command_option *options[COMMAND_OPTIONS_MAX];
	size_t count = command_options(command, options);
	for (size_t i = 0; i < count; i++)
		option_print(out, options[i]);
	examples_print(out, command->examples);
	(void)fputs(".SH SEE ALSO\n.BR profattach (1)\n"
		    "has the exit statuses, and how times and sizes are written.\n",
		    out);
}

static void overview_print(FILE *out)
{
	static const char *const statuses[] = {
		"Done",
		[PROFATTACH_FAILED] = "Another failure",
		[PROFATTACH_BAD_ARGUMENT] = "A mistake in the command line",
		[PROFATTACH_NO_PROCESS] = "No such process",
		[PROFATTACH_NOT_PERMITTED] = "Not permitted",
		[PROFATTACH_UNSUPPORTED] = "The target or its version is not supported",
		[PROFATTACH_TIMED_OUT] = "No answer in time",
		[PROFATTACH_PROFILER_FAILED] = "The profiler did not load, or refused",
	};
	(void)fputs(
		".SH SYNOPSIS\n.B profattach\nCOMMAND [OPTIONS]\n.br\n"
		".B profattach \\-\\-help\n|\n.B \\-\\-version\n"
		".SH DESCRIPTION\n"
		"Profiles a native or .NET process without restarting it, and leaves it as it\n"
		"was. Results go to standard output, and progress and errors to standard error.\n"
		".PP\n"
		"A process\\(aqs name may stand for PID when only one process has it.\n"
		"Times are written like 10s, 500ms or 1m30s, and a bare number is seconds.\n"
		"Sizes are written like 4096, 512k or 64M, in powers of 1024.\n"
		".SH COMMANDS\n",
		out);
	for (size_t i = 0; i < command_count; i++) {
		if (!commands[i])
			continue;
		(void)fprintf(out, ".TP\n.BR profattach\\-%s (1)\n", commands[i]->name);
		lines_print(out, commands[i]->summary);
	}
	(void)fputs(".SH ENVIRONMENT\nThese are read in the environment of the profiled process.\n"
		    ".TP\n.BR PROFATTACH_MODE = on\\-demand | always\\-on\n"
		    "Whether the agent opens its pipe when asked (the default) or from the start.\n"
		    ".TP\n.BR PROFATTACH_DISABLE = 1\n"
		    "The agent stays off, and none is loaded.\n"
		    ".SH EXIT STATUS\n",
		    out);
	for (size_t i = 0; i < COUNT_OF(statuses); i++)
		(void)fprintf(out, ".TP\n.B %zu\n%s\n", i, statuses[i]);
	lines_print(out, "\n'run' and 'record -- COMMAND' pass on the command's own status.");
	examples_print(out, "profattach record 1234 -d 10s -o app.nettrace\n"
			    "profattach report app.nettrace -o flame.html\n");
	(void)fputs(".SH SEE ALSO\n.BR profattach\\-gen (1),\n"
		    "and the pages in share/doc/profattach of the installation.\n",
		    out);
}

// A NULL `command` is the overview.
static bool page_write(const char *folder, const struct command *command,
		       struct profattach_error *err)
{
	char name[NAME_MAX], path[PATH_MAX];
	(void)snprintf(name, sizeof(name), "profattach%s%s", command ? "-" : "",
		       command ? command->name : "");
	(void)snprintf(path, sizeof(path), "%s/%s.1", folder, name);
	SCOPED(output_release) struct output output = { 0 };
	if (!output_open(&output, path, err))
		return false;
	FILE *out = output_begin(&output);
	head_print(out, name,
		   command ? command->summary : "Attach a profiler to a running Linux process");
	if (command)
		command_print(out, command);
	else
		overview_print(out);
	return output_finish(&output, err);
}

bool manual_write(const char *folder, struct profattach_error *err)
{
	for (size_t i = 0; i < command_count; i++)
		if (commands[i] && !page_write(folder, commands[i], err))
			return false;
	return page_write(folder, NULL, err);
}
