// profattach run
//
// This process becomes the command. So a held command is looked after by a helper, which is
// nobody's child and ends when the hold does.
#include "trigger/cli/attach.h"

#include "common/clock.h"
#include "trigger/base/orphan.h"
#include "trigger/launch/environment.h"
#include "trigger/launch/launch.h"
#include "trigger/native/requests.h"
#include "trigger/target/status.h"

#define LOOK_INTERVAL_NS (5 * NS_PER_MS)

// The agent cannot complain, so a misspelt mode is caught here.
static bool mode_check(const char *mode, struct profattach_error *err)
{
	return !mode || !*mode || strcasecmp(mode, "on-demand") == 0 ||
	       strcasecmp(mode, "always-on") == 0 ||
	       fail(err, PROFATTACH_BAD_ARGUMENT, 0, "PROFATTACH_MODE takes on-demand or always-on",
		    "there is no mode '%s'", mode);
}

static size_t count_in_state(json_object *status, const char *array, const char *state)
{
	json_object *rows = json_object_object_get(status, array);
	size_t count = 0;
	for (size_t i = 0; i < json_object_array_length(rows); i++) {
		json_object *cell =
			json_object_object_get(json_object_array_get_idx(rows, i), "state");
		count += cell && strcmp(json_object_get_string(cell), state) == 0;
	}
	return count;
}

// Waits until more than `own` profilers and recordings are attached.
static bool attach_await(const struct target *target, size_t own, const struct operation *operation,
			 struct profattach_error *err)
{
	do {
		SCOPED_JSON json_object *status = status_query(target, operation, err);
		if (!status)
			break;
		size_t active = count_in_state(status, "profilers", "active") +
				count_in_state(status, "recordings", "active");
		if (active > own && !count_in_state(status, "recordings", "starting"))
			return true;
	} while (operation_pause(operation, LOOK_INTERVAL_NS, "a profiler", err));
	if (err->cause == PROFATTACH_TIMED_OUT)
		operation_notice(operation, "no profiler came in %g s; the command runs on",
				 (double)operation->timeout_ns / NS_PER_S);
	return err->cause == PROFATTACH_TIMED_OUT || err->cause == PROFATTACH_NO_PROCESS;
}

static bool look_after(const struct invocation *invocation, const struct process *process,
		       struct gate *gate, const struct attach_options *profiler,
		       struct profattach_error *err)
{
	const struct operation *operation = &invocation->operation;
	SCOPED(gate_release) int held = -1;
	SCOPED_TARGET struct target target = TARGET_NONE;
	if (!gate_await(gate, process, operation, &held, err) ||
	    !target_open(process->pid, "native", &target, err) ||
	    (profiler->library && !target.backend->attach(&target, profiler, operation, err)))
		return false;
	const struct profattach_progress ready = { .stage = PROFATTACH_READY, .pid = process->pid };
	progress_write(invocation->progress_fd, &ready);
	if (invocation->json && invocation->progress_fd < 0)
		progress_write(STDOUT_FILENO, &ready);
	if (!cli_option(invocation, "wait"))
		return true;
	if (!invocation->json && invocation->progress_fd < 0)
		operation_notice(operation, "process %d is waiting for a profiler", process->pid);
	return attach_await(&target, profiler->library != NULL, operation, err);
}

static bool helper_start(struct invocation *invocation, struct environment *environment,
			 struct profattach_error *err)
{
	struct attach_options profiler = { .library = cli_option(invocation, "profiler"),
					   .no_load = true };
	SCOPED_BYTES struct bytes data = { 0 };
	SCOPED_PROFILER_FILE struct profiler_file file = { .fd = -1 };
	SCOPED_PROCESS struct process self = PROCESS_NONE;
	SCOPED(gate_close) struct gate gate = { .fd = -1 };
	struct operation *operation = &invocation->operation;
	if (!cli_option(invocation, "timeout"))
		operation->timeout_ns = GATE_HOLD_NS;
	// The helper ends the hold; the agent's own limit is for a helper that is stopped.
	if (!profiler_options_parse(invocation, &profiler, &data, err) ||
	    (profiler.library && !profiler_file_open(profiler.library, &file, err)) ||
	    !process_open(getpid(), &self, err) ||
	    !gate_open(&gate, operation->timeout_ns + NS_PER_S, err) ||
	    !environment_put(environment, gate.variable, err))
		return false;
	*operation = operation_restart(operation);

	enum orphan_side side = orphan_fork();
	if (side == ORPHAN_ITSELF) {
		if (!look_after(invocation, &self, &gate, &profiler, err))
			cli_print_error(invocation, err);
		(void)fflush(stdout);
		_exit(0);
	}
	return side == ORPHAN_CALLER ||
	       fail_system(err, "start the process that holds the command");
}

static bool run(struct invocation *invocation, struct profattach_error *err)
{
	if (!invocation->program)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "write: profattach run -- COMMAND...",
			    "'run' needs a command");
	bool has_profiler = cli_option(invocation, "profiler");
	if (!has_profiler && (cli_option(invocation, "data") ||
			      cli_option(invocation, "data-file") || cli_option(invocation, "id")))
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "add --profiler LIBRARY",
			    "--id, --data and --data-file are for a profiler");
	bool holds = has_profiler || cli_option(invocation, "wait") || invocation->progress_fd >= 0;
	SCOPED_ENVIRONMENT struct environment environment = { 0 };
	if (!mode_check(getenv("PROFATTACH_MODE"), err) ||
	    !environment_create(&environment, environ, err) ||
	    !environment_preload(&environment, err) ||
	    (holds && !helper_start(invocation, &environment, err)))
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
		   "exit status. It and its children can then be attached to without ptrace.\n"
		   "\n"
		   "With --wait it is held before main, and its PID is told once it can be\n"
		   "attached to. Its children are not held.",
	.examples = "profattach run -- redis-server &\n"
		    "profattach run --wait --progress-fd 3 -- ./server 3>ready.jsonl\n"
		    "profattach run --profiler ./myprofiler.so --data 'rate=10' -- ./server\n",
	.takes_program = true,
	.options =
		(const struct command_option[]){
			{ "wait", 0, NULL, "Hold it until a profiler or recording is attached" },
			{ "profiler", 0, "FILE", "Attach this profiler before main" },
			OPTIONS_OF_PROFILER,
			{ "timeout", 0, "TIME", "The longest hold (default 30s)" },
			OPTION_PROGRESS,
			{ 0 },
		},
	.run = run,
};
