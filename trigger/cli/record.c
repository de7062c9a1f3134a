// profattach record
#include "trigger/cli/command.h"

#include "common/clock.h"
#include "trigger/cli/destination.h"
#include "trigger/cli/record_options.h"
#include "trigger/launch/launch.h"

#include <ctype.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
	EXIT_SIGNALLED = 128
};

struct recording {
	struct invocation *invocation;
	struct record_options options;
	struct record_lists lists;
	uint64_t last_ns;
	struct destination destination;
	pid_t pid;
	bool started, shows_progress;
};

static volatile sig_atomic_t snapshot_wanted;

static void snapshot_want(int number)
{
	(void)number;
	snapshot_wanted = 1;
}

static void recording_release(struct recording *recording)
{
	record_lists_release(&recording->lists);
	destination_release(&recording->destination);
}

static void on_progress(void *context, const struct record_progress *progress)
{
	struct recording *recording = context;
	const struct operation *operation = &recording->invocation->operation;
	if (!recording->started && !recording->invocation->program)
		operation_notice(operation, "recording process %d%s", recording->pid,
				 recording->options.duration_ns ? "" : "; Ctrl+C stops");
	recording->started = true;
	if (recording->shows_progress) {
		char size[MEASURE_TEXT_SIZE];
		(void)fprintf(stderr, "\r\033[K%.1f s, %" PRIu64 " events, %" PRIu64 " dropped, %s",
			      (double)progress->elapsed_ns / NS_PER_S, progress->events,
			      progress->dropped, measure_format(UNIT_BYTES, progress->bytes, size));
	}
	struct profattach_error err;
	if (snapshot_wanted) {
		snapshot_wanted = 0;
		struct operation fresh = operation_for_cleanup(operation);
		if (!destination_snapshot(&recording->destination, &fresh, &err))
			operation_notice(operation, "%s", err.what);
	}
}

static bool destination_prepare(struct recording *recording, const char *name,
				struct profattach_error *err)
{
	char stem[64];
	time_t now = time(NULL);
	size_t length = (size_t)snprintf(stem, sizeof(stem), "%.24s", name);
	for (char *letter = stem; *letter; letter++)
		if (!isalnum((uint8_t)*letter) && (*letter != '-' || letter == stem))
			*letter = '_';
	(void)strftime(stem + length, sizeof(stem) - length, "-%Y%m%d-%H%M%S", localtime(&now));
	if (recording->last_ns)
		(void)signal(SIGUSR1, snapshot_want);
	return destination_open(&recording->destination,
				cli_option(recording->invocation, "output"), stem,
				recording->last_ns, err);
}

// Each process of a recording takes a few descriptors.
static void descriptor_limit_raise(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		(void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static bool result_print_json(const struct recording *recording, const struct record_result *result,
			      const struct operation *operation, struct profattach_error *err)
{
	static const char *const endings[] = { "time-up", "stopped", "detached", "target-ended" };
	const struct destination *destination = &recording->destination;
	json_object *profile = NULL;
	if (destination->trace_path[0] &&
	    !report_render_json(destination->trace_path, report_formats[0], NULL, operation,
				&profile, err))
		return false;
	json_object *reply = json_object_new_object();
	json_object_object_add(reply, "pid", json_object_new_int(recording->pid));
	json_object_object_add(reply, "file", text_json(destination->output.path));
	json_object_object_add(reply, "ending", text_json(endings[result->ending]));
	json_object_object_add(reply, "duration_ns",
			       json_object_new_uint64(result->totals.elapsed_ns));
	json_object_object_add(reply, "events", json_object_new_uint64(result->totals.events));
	json_object_object_add(reply, "dropped", json_object_new_uint64(result->totals.dropped));
	json_object_object_add(reply, "processes",
			       json_object_new_uint64(result->totals.processes));
	json_object_object_add(reply, "profile", profile);
	cli_print_json(reply);
	return true;
}

static bool finish(struct recording *recording, const struct record_result *result,
		   struct profattach_error *err)
{
	const struct invocation *invocation = recording->invocation;
	struct destination *destination = &recording->destination;
	struct operation operation = operation_for_cleanup(&invocation->operation);
	if (recording->shows_progress)
		(void)fputs("\r\033[K", stderr);
	if (!destination_finish(destination, &operation, err))
		return false;
	if (result->totals.dropped)
		operation_notice(&operation,
				 "%" PRIu64 " events were dropped; try a larger --buffer-size",
				 result->totals.dropped);
	if (strcmp(destination->output.path, "-") == 0)
		return true;
	if (invocation->json)
		return result_print_json(recording, result, &operation, err);

	// A command's standard output is its own.
	FILE *out = invocation->program ? stderr : stdout;
	const struct report_format *format = report_formats[0];
	if (!recording->options.profilers[0] && !report_format_find("summary", &format, err))
		return false;
	if (destination->trace_path[0] &&
	    !report_render(destination->trace_path, format, NULL, &operation, out, err))
		return false;
	(void)fflush(out);
	operation_notice(&operation, "wrote %s", destination->output.path);
	return true;
}

static bool record_process(struct recording *recording, struct profattach_error *err)
{
	struct invocation *invocation = recording->invocation;
	SCOPED_TARGET struct target target = TARGET_NONE;
	if (!cli_target(invocation, &target, err) ||
	    !destination_prepare(recording, target.process.name, err))
		return false;
	recording->pid = target.process.pid;
	recording->shows_progress = isatty(STDERR_FILENO);
	descriptor_limit_raise();
	struct record_result result = { 0 };
	return target.backend->record(&target, &recording->options,
				      destination_sink(&recording->destination),
				      &invocation->operation, &result, err) &&
	       finish(recording, &result, err);
}

static bool record_program(struct recording *recording, struct profattach_error *err)
{
	struct invocation *invocation = recording->invocation;
	const char *output = cli_option(invocation, "output");
	if (output && strcmp(output, "-") == 0)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "name a file, or /dev/fd/N, with -o",
			    "the command's own output would be mixed into the trace");
	if (!destination_prepare(recording, basename(invocation->program[0]), err))
		return false;
	SCOPED_LAUNCH struct launch launch = LAUNCH_NONE;
	struct record_result result = { 0 };
	bool recorded =
		launch_for_recording(invocation->program, cli_option(invocation, "runtime"),
				     &recording->options, &invocation->operation, &launch, err);
	recording->pid = launch.pid;
	cli_forward_signals(launch.pid);
	descriptor_limit_raise();
	recorded = recorded && launch_record(&launch, &recording->options,
					     destination_sink(&recording->destination),
					     &invocation->operation, &result, err);
	gate_close(&launch.gate);
	recorded = recorded && finish(recording, &result, err);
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
	SCOPED(recording_release)
	struct recording recording = { invocation, .destination = DESTINATION_NONE };
	recording.options.progress = on_progress;
	recording.options.context = &recording;
	if (!record_options_parse(invocation, &recording.options, &recording.lists, err) ||
	    !cli_amount(invocation, "last", parse_duration, &recording.last_ns, err) ||
	    !cli_catch_signals(invocation, err))
		return false;
	return invocation->program ? record_program(&recording, err)
				   : record_process(&recording, err);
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
			OPTION_TIMEOUT,
			OPTION_RUNTIME,
			{ 0 },
		},
	.run = run,
};
