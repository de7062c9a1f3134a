// Describes the commands to the shells' completion scripts.
#pragma once

#include <stdio.h>

// Prints the function _profattach_table, which bash and zsh both read. Given "", it sets
// `subcommands` to pairs of name and summary. Given a command, it sets `operands` to their kinds,
// `program` if a command line may follow, and `flags` to fours of name, letter, kind and help.
// A kind is the value's name in the help, a|b for choices, PROFILERS, or "" for a switch.
void completion_print_table(FILE *out);
