// profattach top: a recording that goes to the screen, and not to a file.
#include "common/clock.h"
#include "trigger/cli/record_options.h"
#include "trigger/cli/top_view.h"
#include "trigger/report/report.h"
#include "trigger/target/target.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#define INTERVAL_MIN_NS (100 * NS_PER_MS)
#define INTERVAL_DEFAULT_NS NS_PER_S
#define WINDOW_DEFAULT_NS (5 * NS_PER_S)

enum {
	LIMIT_DEFAULT = 20,
	NOTICES_SIZE_MAX = 16 << 10,
};

struct top {
	const struct invocation *invocation;
	struct collector *collector;
	struct top_window window;
	struct top_view view;
	uint64_t interval_ns, slice_start_ns, next_refresh_ns; // Since the recording began.
	bool measure_chosen;				       // Or else it is the first with data.
	bool resumed; // The window is from before a pause, and goes when there is something newer.
	bool has_screen;
	struct terminal_size size;
	bool failed, reader_gone;
	struct profattach_error failure;
};

static void top_release(struct top *top)
{
	top_window_clear(&top->window);
	collector_destroy(top->collector);
	bytes_release(&top->view.table.rows);
	bytes_release(&top->view.notices);
}

static void stop(const struct top *top)
{
	(void)eventfd_write(top->invocation->operation.cancel_fd, 1);
}

// Each is told once: on the screen if there is to be one, and always on standard error.
static void notice(void *context, const char *text)
{
	struct top *top = context;
	struct bytes *notices = &top->view.notices;
	size_t size = strlen(text) + 1;
	if (notices->size > NOTICES_SIZE_MAX ||
	    (notices->size && memmem(notices->data, notices->size, text, size)))
		return;
	bytes_append(notices, text, size);
	if (!top->has_screen)
		operation_notice(&top->invocation->operation, "%s", text);
}

static bool rank(struct top *top, struct profattach_error *err)
{
	top->view.span_ns = top->window.span_ns;
	return top_window_rank(&top->window, top->view.by_total, &top->view.table, err);
}

static bool slice_end(struct top *top, struct profattach_error *err)
{
	struct profile profile;
	if (!collector_profile(top->collector, PROFILE_BY_FUNCTION, &profile, err))
		return false;
	collector_reset(top->collector);
	uint64_t span_ns = top->view.elapsed_ns - top->slice_start_ns;
	top->slice_start_ns = top->view.elapsed_ns;
	top->view.dropped += profile.dropped;
	for (size_t i = 0; i < profile.note_count; i++)
		notice(top, profile.notes[i]);
	if (top->view.paused) {
		profile_release(&profile);
		return true;
	}
	if (top->resumed)
		top_window_clear(&top->window);
	top->resumed = false;
	if (!top->measure_chosen && profile.entry_count) {
		top->view.table.measure = profile_default_measure(&profile);
		top->measure_chosen = true;
	}
	top_window_add(&top->window, &profile, span_ns);
	return rank(top, err);
}

static bool snapshot_print(struct top *top, struct profattach_error *err)
{
	SCOPED_BYTES struct bytes text = { 0 };
	if (top->invocation->json) {
		cli_print_json(top_view_json(&top->view));
	} else {
		top_view_text(&top->view, &text);
		if (text.failed)
			return fail_memory(err);
		(void)fwrite(text.data, 1, text.size, stdout);
	}
	if (cli_stdout_flush(err))
		return true;
	// As with `| head`, which is a way to end it and no failure.
	top->reader_gone = err->os_errno == EPIPE;
	return false;
}

static bool key_take(struct top *top, int key, struct profattach_error *err)
{
	struct top_view *view = &top->view;
	size_t room = top_view_room(view, top->size);
	switch (key) {
	case 'q':
		stop(top);
		return true;
	case 'p':
	case ' ':
		top->resumed = view->paused;
		view->paused = !view->paused;
		return true;
	case KEY_UP:
	case KEY_PAGE_UP:
		view->first_row -= MIN(view->first_row, key == KEY_UP ? 1 : room);
		return true;
	case KEY_DOWN:
	case KEY_PAGE_DOWN:
		view->first_row += key == KEY_DOWN ? 1 : room;
		return true;
	case KEY_END:
		view->first_row = BYTES_COUNT(struct top_row, &view->table.rows);
		return true;
	case KEY_HOME:
		break;
	case 's':
		view->by_total = !view->by_total;
		break;
	case 'm':
		view->table.measure = top_window_next_measure(&top->window, view->table.measure);
		break;
	case 'r':
		if (!slice_end(top, err))
			return false;
		top_window_clear(&top->window);
		top->next_refresh_ns = view->elapsed_ns + top->interval_ns;
		view->dropped = 0;
		view->paused = false;
		break;
	default:
		return true;
	}
	view->first_row = 0;
	return rank(top, err);
}

static bool screen_update(struct top *top, bool changed, struct profattach_error *err)
{
	changed |= terminal_enter();
	struct terminal_size size = terminal_size();
	changed |= size.columns != top->size.columns || size.rows != top->size.rows;
	top->size = size;
	for (int key; (key = terminal_key()) != KEY_NONE; changed = true)
		if (!key_take(top, key, err))
			return false;
	if (!changed)
		return true;
	size_t rows = BYTES_COUNT(struct top_row, &top->view.table.rows);
	size_t last_first_row = rows - MIN(rows, top_view_room(&top->view, size));
	top->view.first_row = MIN(top->view.first_row, last_first_row);
	SCOPED_BYTES struct bytes frame = { 0 };
	top_view_screen(&top->view, size, &frame);
	if (frame.failed)
		return fail_memory(err);
	terminal_draw(frame.data, frame.size);
	return true;
}

static bool tick(struct top *top, struct profattach_error *err)
{
	bool due = top->view.elapsed_ns >= top->next_refresh_ns;
	if (due) {
		uint64_t late_ns = (top->view.elapsed_ns - top->next_refresh_ns) % top->interval_ns;
		top->next_refresh_ns = top->view.elapsed_ns - late_ns + top->interval_ns;
		if (!slice_end(top, err))
			return false;
	}
	if (top->has_screen)
		return screen_update(top, due, err);
	return !due || snapshot_print(top, err);
}

static void progress(void *context, const struct record_progress *totals)
{
	struct top *top = context;
	top->view.elapsed_ns = totals->elapsed_ns;
	top->view.processes = totals->processes;
	if (!top->failed && !tick(top, &top->failure)) {
		top->failed = true;
		stop(top);
	}
}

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
	if (top->interval_ns < INTERVAL_MIN_NS)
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
	if (strcmp(target->backend->runtime, ".NET") != 0)
		return true;
	struct record_options instant = *options;
	instant.duration_ns = 1;
	instant.progress = NULL;
	struct record_result result;
	return target->backend->record(target, &instant, collector_sink(top->collector), operation,
				       &result, err) &&
	       collector_next_trace(top->collector, err);
}

// Leaves the last view behind, unless the user ended it and has seen enough.
static bool finish(struct top *top, const struct record_result *result,
		   struct profattach_error *err)
{
	const struct operation *operation = &top->invocation->operation;
	if (result->ending == RECORD_TARGET_ENDED)
		operation_notice(operation, "process %d has ended", (int)top->view.pid);
	if (result->ending == RECORD_DETACHED)
		operation_notice(operation, "'profattach detach' ended the recording");
	if (top->has_screen && result->ending == RECORD_STOPPED)
		return true;
	bool just_printed = !top->has_screen && top->window.count &&
			    result->totals.elapsed_ns < top->slice_start_ns + INTERVAL_MIN_NS;
	top->view.elapsed_ns = result->totals.elapsed_ns;
	return just_printed || (slice_end(top, err) && snapshot_print(top, err));
}

static bool run(struct invocation *invocation, struct profattach_error *err)
{
	SCOPED(top_release) struct top top = { .invocation = invocation };
	struct record_options options = { .progress = progress, .context = &top };
	SCOPED(record_lists_release) struct record_lists lists = { 0 };
	SCOPED_TARGET struct target target = TARGET_NONE;
	if (!view_options_parse(&top, err) ||
	    !record_options_parse(invocation, &options, &lists, err) ||
	    !cli_catch_signals(invocation, err) || !cli_target(invocation, &target, err) ||
	    !collector_create(NULL, NULL, &top.collector, err))
		return false;
	(void)signal(SIGPIPE, SIG_IGN);
	SCOPED_FREE char *command = process_command(&target.process);
	if (!command)
		return fail_memory(err);
	top.view.pid = (uint64_t)target.process.pid;
	top.view.command = command;
	top.has_screen = !invocation->json && terminal_is_usable();
	struct operation operation = invocation->operation;
	operation.notice = notice;
	operation.context = &top;
	if (!names_prefetch(&top, &target, &options, &operation, err))
		return false;

	operation = operation_restart(&operation);
	struct record_result result;
	bool done = target.backend->record(&target, &options, collector_sink(top.collector),
					   &operation, &result, err);
	terminal_leave();
	for (size_t at = 0; top.has_screen && at < top.view.notices.size;) {
		const char *text = (const char *)top.view.notices.data + at;
		operation_notice(&invocation->operation, "%s", text);
		at += strlen(text) + 1;
	}
	if (top.failed)
		*err = top.failure;
	done = done && !top.failed && finish(&top, &result, err);
	if (top.reader_gone)
		cli_stdout_forgive();
	return done || top.reader_gone;
}

const struct command command_top = {
	.name = "top",
	.operands = "PID",
	.summary = "Show the hottest functions, live",
	.details = "Shows what the process did in the last few seconds. Keys: q quits, s sorts by "
		   "self\n"
		   "or total, m changes the measure, p pauses, r starts afresh, and the arrows "
		   "scroll.\n"
		   "When standard output is not a terminal, each refresh prints a plain snapshot; "
		   "with\n"
		   "--json, one object on one line.\n",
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
