// A command's description, which drives its parsing, its help, its manual page and completion.
#pragma once

#include "trigger/base/json.h"
#include "trigger/base/operation.h"
#include "trigger/driver/progress.h"
#include "trigger/target/target.h"

#include <sys/types.h>

enum {
	COMMAND_OPTIONS_MAX = 32
};

struct command_option {
	const char *name;
	char letter;	   // Or 0.
	const char *value; // Its name in the help, such as FILE, DIR or a|b; NULL for a switch.
	const char *help;
};

#define OPTION_TIMEOUT                                                                             \
	{                                                                                          \
		"timeout", 0, "TIME", "How long to wait for the process (default 5s)"              \
	}

#define OPTION_RUNTIME                                                                             \
	{                                                                                          \
		"runtime", 0, "native|dotnet", "Treat the process as this, whatever it runs"       \
	}

#define OPTION_PROGRESS                                                                            \
	{                                                                                          \
		"progress-fd", 0, "FD", "Write JSON lines of progress to this descriptor"          \
	}

struct invocation {
	const struct command *command;
	char **operands; // Those before "--".
	int operand_count;
	char **program; // What follows "--", ending in NULL; NULL without it.
	bool json;
	int progress_fd;	    // From --progress-fd, or -1.
	struct bytes given;	    // Each option and its value, in order.
	struct operation operation; // Has --timeout, prints notices; see cli_catch_signals.
	int exit_status;	    // Used when the command succeeds.
};

struct command {
	const char *name, *operands, *summary;
	const char *details;  // A paragraph or two, wrapped at 80 columns.
	const char *examples; // Whole lines.
	int operands_min, operands_max;
	bool takes_program;
	// Ends with a zeroed entry. Every command also takes --json and --help.
	const struct command_option *options;
	bool (*run)(struct invocation *invocation, struct profattach_error *err);
};

// The last value given for the option, "" for a switch that was given, or NULL.
const char *cli_option(const struct invocation *invocation, const char *name);

// The same for the `index`th time that it was given.
const char *cli_option_at(const struct invocation *invocation, const char *name, size_t index);

// The first operand, as a PID or the name of exactly one process.
bool cli_pid(const struct invocation *invocation, pid_t *pid_out, struct profattach_error *err);

// Opens that process, honouring --runtime.
bool cli_target(const struct invocation *invocation, struct target *target_out,
		struct profattach_error *err);

// From now on SIGINT, SIGTERM and SIGHUP cancel the invocation's operation.
bool cli_catch_signals(struct invocation *invocation, struct profattach_error *err);

// Those signals are also passed on to `child`, unless the terminal has sent them to it already.
void cli_forward_signals(pid_t child);

// Makes `stdout` a stream that remembers why a write failed, for the flush to tell.
bool cli_stdout_open(struct profattach_error *err);
bool cli_stdout_flush(struct profattach_error *err);

// Forgets such a failure, and what was not written.
void cli_stdout_forgive(void);

// Prints the object on one line of standard output, and releases it.
void cli_print_json(json_object *object);

// In words, and in each JSON form that was asked for.
void cli_print_error(const struct invocation *invocation, const struct profattach_error *err);
