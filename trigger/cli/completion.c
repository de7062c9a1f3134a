// Prints the table of commands as a shell function.
#include "trigger/cli/completion.h"

#include "trigger/cli/commands.h"

static void word_print(FILE *out, const char *word)
{
	(void)fputs(" '", out);
	for (; *word; word++)
		(void)fprintf(out, *word == '\'' ? "'\\%c'" : "%c", *word);
	(void)fputc('\'', out);
}

static const char *option_kind(const struct command_option *option)
{
	if (!option->value)
		return "";
	if (strcmp(option->name, "profilers") == 0)
		return "PROFILERS";
	// A bare NAME, such as top's --measure, has the choices that another command spells out.
	for (size_t i = 0; i < command_count && strcmp(option->value, "NAME") == 0; i++)
		for (const struct command_option *other = commands[i] ? commands[i]->options : NULL;
		     other && other->name; other++)
			if (strcmp(other->name, option->name) == 0 && other->value &&
			    strchr(other->value, '|'))
				return other->value;
	return option->value;
}

static void command_print(FILE *out, const struct command *command)
{
	(void)fprintf(out, "\t%s)\n\t\tprogram=%s\n\t\toperands=(", command->name,
		      command->takes_program ? "yes" : "");
	const char *operand = command->operands;
	for (int i = 0; i < command->operands_max; i++) {
		operand += strspn(operand, " []");
		int length = (int)strcspn(operand, " []");
		(void)fprintf(out, " '%.*s'", length, operand);
		operand += length;
	}
	(void)fputs(" )\n\t\tflags=(\n", out);
	const struct command_option *options[COMMAND_OPTIONS_MAX];
	size_t count = command_options(command, options);
	for (size_t i = 0; i < count; i++) {
		(void)fprintf(out, "\t\t\t%s", options[i]->name);
		word_print(out, (const char[]){ options[i]->letter, 0 });
		word_print(out, option_kind(options[i]));
		word_print(out, options[i]->help);
		(void)fputc('\n', out);
	}
	(void)fputs("\t\t) ;;\n", out);
}

void completion_print_table(FILE *out)
{
	(void)fputs("_profattach_table() {\n\tcase $1 in\n\t'')\n\t\tsubcommands=(\n", out);
	for (size_t i = 0; i < command_count; i++) {
		if (!commands[i])
			continue;
		(void)fprintf(out, "\t\t\t%s", commands[i]->name);
		word_print(out, commands[i]->summary);
		(void)fputc('\n', out);
	}
	(void)fputs("\t\t) ;;\n", out);
	for (size_t i = 0; i < command_count; i++)
		if (commands[i])
			command_print(out, commands[i]);
	(void)fputs("\t*) return 1 ;;\n\tesac\n}\n", out);
}
