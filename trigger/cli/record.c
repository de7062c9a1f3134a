// profattach record
#include "trigger/cli/command.h"

#include "common/clock.h"
#include "trigger/cli/record_options.h"
#include "trigger/driver/recording.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
	EXIT_SIGNALLED = 128
};

struct session {
	struct invocation *invocation;
	struct recording recording;
	struct record_lists lists;
	uint64_t last_ns;
};

static volatile sig_atomic_t snapshot_wanted;

static void snapshot_want(int number)
{
	(void)number;
	snapshot_wanted = 1;
}

static void session_release(struct session *session)
{
	record_lists_release(&session->lists);
	destination_release(&session->recording.destination);
}

static void on_progress(const struct profattach_progress *progress, void *context)
{
	struct session *session = context;
	const struct invocation *invocation = session->invocation;
	struct operation operation = operation_for_cleanup(&invocation->operation);
	progress_write(invocation->progress_fd, progress);
	// A command has the terminal to itself.
	if (!invocation->program && progress->stage == PROFATTACH_STARTED)
		operation_notice(&operation, "recording process %d%s", progress->pid,
				 session->recording.options.duration_ns ? "" : "; Ctrl+C stops");
	if (!invocation->program && isatty(STDERR_FILENO)) {
		char size[MEASURE_TEXT_SIZE];
		(void)fputs("\r\033[K", stderr);
		if (progress->stage != PROFATTACH_FINISHED)
			(void)fprintf(stderr, "%.1f s, %" PRIu64 " events, %" PRIu64 " dropped, %s",
				      (double)progress->elapsed_ns / NS_PER_S, progress->events,
				      progress->dropped,
				      measure_format(UNIT_BYTES, progress->bytes, size));
	}
	struct profattach_error err;
	if (snapshot_wanted && progress->stage != PROFATTACH_FINISHED) {
		snapshot_wanted = 0;
		if (!destination_snapshot(&session->recording.destination, &operation, &err))
			operation_notice(&operation, "%s", err.what);
	}
}

static bool destination_prepare(struct session *session, const char *name,
				struct profattach_error *err)
{
	char stem[64];
	time_t now = time(NULL);
	size_t length = (size_t)snprintf(stem, sizeof(stem), "%.24s", name);
	for (char *letter = stem; *letter; letter++)
		if (!isalnum((uint8_t)*letter) && (*letter != '-' || letter == stem))
			*letter = '_';
	(void)strftime(stem + length, sizeof(stem) - length, "-%Y%m%d-%H%M%S", localtime(&now));
	if (session->last_ns)
		(void)signal(SIGUSR1, snapshot_want);
	return destination_open(&session->recording.destination,
				cli_option(session->invocation, "output"), stem, session->last_ns,
				err);
}

static bool result_print_json(const struct recording *recording, const struct operation *operation,
			      struct profattach_error *err)
{
	const struct profattach_progress *result = &recording->progress;
	const char *trace = recording->destination.trace_path;
	json_object *profile = NULL;
	if (trace[0] &&
	    !report_render_json(trace, report_formats[0], NULL, operation, &profile, err))
		return false;
	json_object *reply = json_object_new_object();
	json_set_number(reply, "pid", result->pid);
	json_set_text(reply, "file", result->text);
	json_set_text(reply, "ending", ending_name(result->ending));
	json_set_number(reply, "duration_ns", result->elapsed_ns);
	json_set_number(reply, "events", result->events);
	json_set_number(reply, "dropped", result->dropped);
	json_set_number(reply, "processes", result->processes);
	json_set(reply, "profile", profile);
	cli_print_json(reply);
	return true;
}

static bool result_print(const struct session *session, struct profattach_error *err)
{
	const struct invocation *invocation = session->invocation;
	const struct recording *recording = &session->recording;
	const char *trace = recording->destination.trace_path;
	struct operation operation = operation_for_cleanup(&invocation->operation);
	if (recording->progress.dropped)
		operation_notice(&operation,
				 "%" PRIu64 " events were dropped; try a larger --buffer-size",
				 recording->progress.dropped);
	if (strcmp(recording->progress.text, "-") == 0)
		return true;
	if (invocation->json)
		return result_print_json(recording, &operation, err);

	// A command's standard output is its own.
	int out = invocation->program ? STDERR_FILENO : STDOUT_FILENO;
	const struct report_format *format = report_formats[0];
	if ((!recording->options.profilers[0] && !report_format_find("summary", &format, err)) ||
	    (trace[0] && !report_render(trace, format, NULL, &operation, out, err)))
		return false;
	operation_notice(&operation, "wrote %s", recording->progress.text);
	return true;
}

static bool record(struct session *session, struct profattach_error *err)
{
	// Each process of a recording takes a few descriptors. A command has started with the old
	// limit.
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		(void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	return recording_run(&session->recording, &session->invocation->operation, err) &&
	       result_print(session, err);
}

static bool record_process(struct session *session, struct profattach_error *err)
{
	SCOPED_TARGET struct target target = TARGET_NONE;
	session->recording.target = &target;
	bool recorded = cli_target(session->invocation, &target, err) &&
			destination_prepare(session, target.process.name, err) &&
			record(session, err);
	session->recording.target = NULL;
	return recorded;
}

static bool record_program(struct session *session, struct profattach_error *err)
{
	struct invocation *invocation = session->invocation;
	const char *output = cli_option(invocation, "output");
	if (output && strcmp(output, "-") == 0)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "name a file, or /dev/fd/N, with -o",
			    "the command's own output would be mixed into the trace");
	if (!destination_prepare(session, basename(invocation->program[0]), err))
		return false;
	// The hold outlasts any wait of ours, or the program could run on unrecorded.
	const struct launch_options options = { .argv = invocation->program,
						.runtime = cli_option(invocation, "runtime"),
						.hold_ns = GATE_HOLD_NS +
							   invocation->operation.timeout_ns,
						.recording = &session->recording.options };
	SCOPED_LAUNCH struct launch launch = LAUNCH_NONE;
	bool recorded = launch_start(&options, &launch, err);
	cli_forward_signals(launch.pid);
	session->recording.launch = &launch;
	recorded = recorded && record(session, err);
	session->recording.launch = NULL;
	(void)fflush(stdout);

	// The program is never harmed for the recording's sake: it runs on, and we wait.
	int status = 0;
	if (launch.pid && waitpid(launch.pid, &status, WNOHANG) == 0) {
		if (!recorded)
			operation_notice(&invocation->operation, "%s; the command runs on",
					 err->what);
		(void)TEMP_FAILURE_RETRY(waitpid(launch.pid, &status, 0));
	}
	cli_forward_signals(0);
	invocation->exit_status =
		WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
	return recorded;
}

static bool run(struct invocation *invocation, struct profattach_error *err)
{
	if (!invocation->operand_count == !invocation->program)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0,
			    "write 'profattach record PID' or 'profattach record -- COMMAND...'",
			    "'record' needs either a PID or a command");
	SCOPED(session_release) struct session session = { invocation };
	session.recording = (struct recording){ .on_progress = on_progress, .context = &session };
	if (!record_options_parse(invocation, &session.recording.options, &session.lists, err) ||
	    !cli_amount(invocation, "last", parse_duration, &session.last_ns, err) ||
	    !cli_catch_signals(invocation, err))
		return false;
	return invocation->program ? record_program(&session, err) : record_process(&session, err);
}

const struct command command_record = {
	.name = "record",
	.operands = "PID | -- COMMAND...",
	.summary = "Profile a process, or a command from its start",
	.details = "Records until the time is up, Ctrl+C, SIGTERM, 'profattach detach' or the\n"
		   "process's end. Then it prints the hottest functions and keeps the trace. A\n"
		   "process with no agent is given one through ptrace. A name may stand for PID.\n"
		   "\n"
		   "A command keeps its streams and its exit status, so the report goes to\n"
		   "standard error. It is not stopped when the recording ends.",
	.examples = "profattach record 1234 -d 10s\n"
		    "profattach record nginx --children -o profile.html\n"
		    "profattach record -e cpu,heap -- ./server --port 8080\n"
		    "profattach record 1234 --providers 'Acme-*:0x1:Verbose'\n"
		    "profattach record 1234 --last 30s\n",
	.operands_max = 1,
	.takes_program = true,
	.options =
		(const struct command_option[]){
			{ "profilers", 'e', "LIST",
			  "cpu, wall, heap or a profiler's path (default cpu)" },
			{ "providers", 0, "LIST",
			  "Events: NAME[:KEYWORDS[:LEVEL[:ARGUMENTS]]],..." },
			{ "duration", 'd', "TIME", "Stop after this long, such as 10s or 2m" },
			{ "frequency", 'F', "HZ",
			  "Samples a second (default for cpu: the kernel's tick)" },
			{ "heap-sample", 0, "BYTES",
			  "Mean bytes between heap samples; 1 records all" },
			{ "output", 'o', "FILE",
			  "Its extension picks the format; - is standard output" },
			{ "last", 0, "TIME", "Keep only the newest stretch; SIGUSR1 saves a copy" },
			{ "children", 0, NULL,
			  "Also record descendants (the default for a command)" },
			{ "no-children", 0, NULL, "Record only the command's own process" },
			{ "buffer-size", 0, "BYTES", "Shared memory for each process" },
			{ "no-load", 0, NULL, "Fail rather than load the agent" },
			OPTION_PROGRESS,
			OPTION_TIMEOUT,
			OPTION_RUNTIME,
			{ 0 },
		},
	.run = run,
};
