// profattach top: a recording that goes to the screen, and not to a file.
#include "trigger/cli/record_options.h"
#include "trigger/cli/top_live.h"
#include "trigger/dotnet/dotnet.h"
#include "trigger/process/checks.h"
#include "trigger/report/report.h"

#define INTERVAL_DEFAULT_NS NS_PER_S
#define WINDOW_DEFAULT_NS (5 * NS_PER_S)

enum {
	LIMIT_DEFAULT = 20
};

static bool view_options_parse(struct top *top, struct profattach_error *err)
{
	const struct invocation *invocation = top->invocation;
	const char *interval = cli_option(invocation, "interval");
	const char *window = cli_option(invocation, "window");
	const char *limit = cli_option(invocation, "limit");
	const char *sort = cli_option(invocation, "sort");
	const char *measure = cli_option(invocation, "measure");
	uint64_t rows = LIMIT_DEFAULT;
	top->interval_ns = INTERVAL_DEFAULT_NS;
	top->window.length_ns = WINDOW_DEFAULT_NS;
	if ((interval && !parse_duration("--interval", interval, &top->interval_ns, err)) ||
	    (window && !parse_duration("--window", window, &top->window.length_ns, err)) ||
	    (limit && !parse_count("--limit", limit, 1, UINT32_MAX, &rows, err)) ||
	    (measure && !measure_find(measure, &top->view.table.measure, err)))
		return false;
	if (top->interval_ns < TOP_INTERVAL_MIN_NS)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "give 100ms or more",
			    "--interval '%s' is too short", interval);
	if (top->window.length_ns / top->interval_ns > TOP_SLICES_MAX)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0,
			    "raise --interval, or use 'profattach record' for a long stretch",
			    "--window '%s' is more than %d intervals", window, TOP_SLICES_MAX);
	top->view.by_total = sort && strcasecmp(sort, "total") == 0;
	if (sort && !top->view.by_total && strcasecmp(sort, "self") != 0)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "give 'self' or 'total'",
			    "cannot sort by '%s'", sort);
	top->view.limit = rows;
	top->measure_chosen = measure != NULL;
	top->next_refresh_ns = top->interval_ns;
	return true;
}

// .NET names the methods that it has already compiled only when a recording ends.
static bool names_prefetch(struct top *top, const struct target *target,
			   const struct record_options *options, const struct operation *operation,
			   struct profattach_error *err)
{
	if (target->backend != &dotnet_backend)
		return true;
	struct record_options instant = *options;
	instant.duration_ns = 1;
	instant.progress = NULL;
	struct record_result result;
	return target->backend->record(target, &instant, collector_sink(top->collector), operation,
				       &result, err) &&
	       collector_next_trace(top->collector, err);
}

static void ending_tell(const struct target *target, const struct record_result *result,
			const struct operation *operation)
{
	struct profattach_error ended;
	(void)fail_ended(&target->process, &ended);
	if (result->ending == RECORD_TARGET_ENDED)
		operation_notice(operation, "%s", ended.what);
	if (result->ending == RECORD_DETACHED)
		operation_notice(operation, "'profattach detach' ended the recording");
}

static bool run(struct invocation *invocation, struct profattach_error *err)
{
	SCOPED(top_release) struct top top = { .invocation = invocation };
	struct record_options options = { .progress = top_progress, .context = &top };
	SCOPED(record_lists_release) struct record_lists lists = { 0 };
	SCOPED_TARGET struct target target = TARGET_NONE;
	if (!view_options_parse(&top, err) ||
	    !record_options_parse(invocation, &options, &lists, err) ||
	    !cli_catch_signals(invocation, err) || !cli_target(invocation, &target, err) ||
	    !collector_create(NULL, NULL, &top.collector, err))
		return false;
	SCOPED_FREE char *command = process_command(&target.process);
	if (!command)
		return fail_memory(err);
	top.view.pid = (uint64_t)target.process.pid;
	top.view.command = command;
	top.has_screen = !invocation->json && terminal_is_usable();
	struct operation operation = invocation->operation;
	operation.notice = top_notice;
	operation.context = &top;
	if (!names_prefetch(&top, &target, &options, &operation, err))
		return false;

	operation = operation_restart(&operation);
	struct record_result result;
	bool done = target.backend->record(&target, &options, collector_sink(top.collector),
					   &operation, &result, err);
	top_leave_screen(&top);
	if (top.failed) {
		*err = top.failure;
		done = false;
	} else if (done) {
		ending_tell(&target, &result, &invocation->operation);
		done = top_finish(&top, &result, err);
	}
	if (top.reader_gone)
		cli_stdout_forgive();
	return done || top.reader_gone;
}

const struct command command_top = {
	.name = "top",
	.operands = "PID",
	.summary = "Show the hottest functions, live",
	.details =
		"Shows what the process did in the last few seconds. Keys: q quits, s sorts by\n"
		"self or total, m changes the measure, p pauses, r starts afresh, and the arrows\n"
		"scroll. When standard output is not a terminal, each refresh prints a plain\n"
		"snapshot; with --json, one object on one line.",
	.examples = "profattach top 4242\n"
		    "profattach top redis-server -e cpu,heap --window 30s\n"
		    "profattach top 4242 -d 10s --interval 2s --json\n",
	.operands_min = 1,
	.operands_max = 1,
	.options =
		(const struct command_option[]){
			{ "profilers", 'e', "LIST",
			  "What to sample: cpu, wall, heap (default cpu)" },
			{ "frequency", 'F', "HZ", "Samples a second, for each thread" },
			{ "duration", 'd', "TIME", "Stop after this long" },
			{ "interval", 0, "TIME", "Time between refreshes (default 1s)" },
			{ "window", 0, "TIME", "How far back the figures go (default 5s)" },
			{ "measure", 0, "NAME", "What to show first, such as waiting or live" },
			{ "sort", 0, "self|total", "What to rank by (default self)" },
			{ "limit", 0, "N", "Functions in a printed snapshot (default 20)" },
			{ "children", 0, NULL, "Include the processes that it starts" },
			{ "no-load", 0, NULL, "Never load the agent into the process" },
			OPTION_TIMEOUT,
			OPTION_RUNTIME,
			{ 0 },
		},
	.run = run,
};
