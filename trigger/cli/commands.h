// The table of commands.
#pragma once

#include "trigger/cli/command.h"

extern const struct command command_list, command_version, command_status, command_attach,
	command_detach, command_record, command_report, command_top, command_run, command_doctor;

extern const struct command *const commands[];
extern const size_t command_count;

// The command's own options, then those of every command. Returns their number.
size_t command_options(const struct command *command,
		       const struct command_option *options_out[COMMAND_OPTIONS_MAX]);

void help_print_overview(FILE *out);
void help_print_command(FILE *out, const struct command *command);

// Splits the words after the command's name into options, operands and a program to run.
bool invocation_parse(struct invocation *invocation, int argc, char **argv,
		      struct profattach_error *err);
