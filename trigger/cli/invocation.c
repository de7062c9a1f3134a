// Parses a command line against the command's description.
#include "trigger/cli/commands.h"

#include "trigger/base/parse.h"

#include <fcntl.h>
#include <getopt.h>

#define SEE_HELP "add --help to see the command's options and examples"

enum {
	FIRST_LONG_CODE = 256
};

struct given_option {
	const char *name, *value;
};

size_t command_options(const struct command *command,
		       const struct command_option *options_out[COMMAND_OPTIONS_MAX])
{
	static const struct command_option shared[] = {
		{ "json", 0, NULL, "Print the result, or the error, as JSON" },
		{ "help", 'h', NULL, "Show this help" },
	};
	size_t count = 0;
	for (const struct command_option *option = command->options;
	     option && option->name && count < COMMAND_OPTIONS_MAX - COUNT_OF(shared); option++)
		options_out[count++] = option;
	for (size_t i = 0; i < COUNT_OF(shared); i++)
		options_out[count++] = &shared[i];
	return count;
}

const char *cli_option_at(const struct invocation *invocation, const char *name, size_t index)
{
	FOR_EACH (const struct given_option, given, &invocation->given)
		if (strcmp(given->name, name) == 0 && index-- == 0)
			return given->value;
	return NULL;
}

const char *cli_option(const struct invocation *invocation, const char *name)
{
	const char *last = NULL;
	for (size_t i = 0; cli_option_at(invocation, name, i); i++)
		last = cli_option_at(invocation, name, i);
	return last;
}

static bool options_parse(struct invocation *invocation, int argc, char **argv,
			  struct profattach_error *err)
{
	const struct command *command = invocation->command;
	const struct command_option *options[COMMAND_OPTIONS_MAX];
	size_t count = command_options(command, options);
	struct option longs[COMMAND_OPTIONS_MAX + 1] = { 0 };
	// "-" hands over operands in place, and ":" tells a missing value from an unknown option.
	char letters[2 * COMMAND_OPTIONS_MAX + 3] = "-:", *letter = letters + 2;
	for (size_t i = 0; i < count; i++) {
		int code = options[i]->letter ? options[i]->letter : FIRST_LONG_CODE + (int)i;
		longs[i] =
			(struct option){ options[i]->name, options[i]->value != NULL, NULL, code };
		if (options[i]->letter)
			*letter++ = options[i]->letter;
		if (options[i]->letter && options[i]->value)
			*letter++ = ':';
	}

	// Operands are gathered at the front of argv, over words that are already read.
	invocation->operands = argv;
	for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
		if (code == ':')
			return fail(err, PROFATTACH_BAD_ARGUMENT, 0, SEE_HELP, "%s needs a value",
				    argv[optind - 1]);
		if (code == '?' && optopt > 0 && optopt < FIRST_LONG_CODE)
			return fail(err, PROFATTACH_BAD_ARGUMENT, 0, SEE_HELP,
				    "'%s' has no option '-%c'", command->name, optopt);
		if (code == '?')
			return fail(err, PROFATTACH_BAD_ARGUMENT, 0, SEE_HELP,
				    "'%s' has no option '%s'", command->name, argv[optind - 1]);
		if (code == 1 && command->takes_program && !command->operands_max) {
			optind--;
			break;
		}
		if (code == 1)
			invocation->operands[invocation->operand_count++] = optarg;
		for (size_t i = 0; i < count; i++)
			if (longs[i].val == code)
				BYTES_APPEND(&invocation->given, struct given_option,
					     options[i]->name, optarg ? optarg : "");
	}
	if (optind < argc && command->takes_program)
		invocation->program = argv + optind;
	while (optind < argc && !command->takes_program)
		invocation->operands[invocation->operand_count++] = argv[optind++];
	return !invocation->given.failed || fail_memory(err);
}

static void notice_print(void *context, const char *text)
{
	const struct invocation *invocation = context;
	progress_write(invocation->progress_fd,
		       &(struct profattach_progress){ .stage = PROFATTACH_NOTICE, .text = text });
	// On a terminal, a notice takes the place of the progress line.
	(void)fputs(isatty(STDERR_FILENO) ? "\r\033[Kprofattach: " : "profattach: ", stderr);
	text_print(stderr, text);
	(void)fputc('\n', stderr);
}

static bool progress_fd_parse(struct invocation *invocation, struct profattach_error *err)
{
	const char *text = cli_option(invocation, "progress-fd");
	uint64_t fd;
	if (!text)
		return true;
	if (!parse_count("--progress-fd", text, 1, INT_MAX, &fd, err))
		return false;
	// It is ours, and not the program's that we start.
	int flags = fcntl((int)fd, F_GETFL);
	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY ||
	    (fd > STDERR_FILENO && fcntl((int)fd, F_SETFD, FD_CLOEXEC) < 0))
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0,
			    "open it first, as in 3>progress.jsonl",
			    "descriptor %s is not open for writing", text);
	invocation->progress_fd = (int)fd;
	return true;
}

bool invocation_parse(struct invocation *invocation, int argc, char **argv,
		      struct profattach_error *err)
{
	const struct command *command = invocation->command;
	if (!options_parse(invocation, argc, argv, err))
		return false;
	if (cli_option(invocation, "help"))
		return true;
	invocation->json |= cli_option(invocation, "json") != NULL;
	if (!progress_fd_parse(invocation, err))
		return false;
	if (invocation->operand_count > command->operands_max)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, SEE_HELP,
			    "'%s' is one word too many; the usage is: profattach %s %s",
			    invocation->operands[command->operands_max], command->name,
			    command->operands);
	if (invocation->operand_count < command->operands_min)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, SEE_HELP, "'%s' needs %s",
			    command->name, command->operands);

	struct operation operation = { .timeout_ns = OPERATION_TIMEOUT_NS,
				       .cancel_fd = -1,
				       .notice = notice_print,
				       .context = invocation };
	const char *timeout = cli_option(invocation, "timeout");
	if (timeout && !parse_duration("--timeout", timeout, &operation.timeout_ns, err))
		return false;
	invocation->operation = operation_restart(&operation);
	return true;
}
