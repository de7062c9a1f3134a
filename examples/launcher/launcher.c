// A "Profile" button on libprofattach: starts a program, records it until it ends or Ctrl+C, and
// writes the trace, a flame graph and a table.
//
//	cc launcher.c -o launcher $(pkg-config --cflags --libs profattach)
//	./launcher profile.nettrace profile.html ./server --port 8080
#include <profattach/trigger.h>

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

static struct profattach_cancel *stop;

static void on_interrupt(int number)
{
	(void)number;
	profattach_cancel_request(stop); // NOLINT(bugprone-signal-handler): it is signal-safe.
}

static void on_progress(const struct profattach_progress *progress, void *context)
{
	(void)context;
	if (progress->stage == PROFATTACH_NOTICE)
		(void)fprintf(stderr, "%s\n", progress->text);
	else if (progress->stage == PROFATTACH_STARTED)
		(void)fprintf(stderr, "recording process %d; Ctrl+C stops\n", progress->pid);
	else if (progress->stage == PROFATTACH_PROGRESS || progress->stage == PROFATTACH_FINISHED)
		(void)fprintf(stderr, "%.1f s, %" PRIu64 " events%c",
			      (double)progress->elapsed_ns / 1e9, progress->events,
			      progress->stage == PROFATTACH_FINISHED ? '\n' : '\r');
}

static int complain(const struct profattach_error *err)
{
	(void)fprintf(stderr, "launcher: %s\n  remedy: %s\n", err->what, err->remedy);
	return (int)err->cause;
}

// These calls are not given `stop`: once requested, it would end them too.
static bool report(const char *trace, const char *page, struct profattach_error *err)
{
	struct profattach_report_options graph = {
		.size = sizeof(graph), .trace = trace, .output = page, .format = "html"
	};
	struct profattach_report_options table = {
		.size = sizeof(table), .trace = trace, .output = "-", .format = "top"
	};
	return profattach_report(&graph, NULL, err) && profattach_report(&table, NULL, err);
}

int main(int argc, char **argv)
{
	if (argc < 4) {
		(void)fputs("usage: launcher TRACE.nettrace PAGE.html COMMAND...\n", stderr);
		return PROFATTACH_BAD_ARGUMENT;
	}
	struct profattach_error err;
	stop = profattach_cancel_create(&err);
	if (!stop)
		return complain(&err);
	(void)signal(SIGINT, on_interrupt);

	struct profattach_control control = { .size = sizeof(control),
					      .cancel = stop,
					      .on_progress = on_progress };
	struct profattach_launch_options launch = { .size = sizeof(launch),
						    .argv = argv + 3,
						    .for_recording = true };
	struct profattach_target *target = profattach_launch(&launch, &control, &err);
	if (!target)
		return complain(&err);

	struct profattach_record_options record = { .size = sizeof(record),
						    .flags = PROFATTACH_CHILDREN,
						    .output = argv[1] };
	bool recorded = profattach_record(target, &record, &control, &err);
	int pid = profattach_pid(target);
	profattach_close(target);
	(void)signal(SIGINT, SIG_DFL);
	profattach_cancel_destroy(stop);
	int failure = recorded && report(argv[1], argv[2], &err) ? 0 : complain(&err);

	// Stopping the recording does not stop the program, which is ours to wait for.
	int status = 0;
	(void)waitpid(pid, &status, 0);
	if (failure)
		return failure;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
