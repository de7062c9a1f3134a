// Writes the JSON-lines progress stream.
#include "trigger/driver/progress.h"

#include <poll.h>

enum {
	READER_PATIENCE_MS = 1000
};

json_object *error_json(const struct profattach_error *err)
{
	static const char *const causes[] = {
		[PROFATTACH_FAILED] = "failed",
		[PROFATTACH_BAD_ARGUMENT] = "usage",
		[PROFATTACH_NO_PROCESS] = "no-process",
		[PROFATTACH_NOT_PERMITTED] = "not-permitted",
		[PROFATTACH_UNSUPPORTED] = "unsupported",
		[PROFATTACH_TIMED_OUT] = "timed-out",
		[PROFATTACH_PROFILER_FAILED] = "profiler-failed",
	};
	json_object *error = json_object_new_object();
	json_set_text(error, "cause", causes[err->cause]);
	json_set_number(error, "status", err->cause);
	json_set_text(error, "message", err->what);
	json_set_text(error, "remedy", err->remedy);
	return error;
}

const char *ending_name(enum profattach_ending ending)
{
	static const char *const names[] = { "time-up", "stopped", "detached", "target-ended" };
	return names[ending];
}

static sigset_t pipe_signal(void)
{
	sigset_t set;
	(void)sigemptyset(&set);
	(void)sigaddset(&set, SIGPIPE);
	return set;
}

struct pipe_guard pipe_guard_begin(void)
{
	struct pipe_guard guard;
	sigset_t set = pipe_signal();
	(void)pthread_sigmask(SIG_BLOCK, &set, &guard.before);
	guard.was_pending = sigpending(&set) == 0 && sigismember(&set, SIGPIPE);
	return guard;
}

void pipe_guard_end(struct pipe_guard *guard)
{
	sigset_t set = pipe_signal();
	if (!guard->was_pending)
		(void)sigtimedwait(&set, NULL, &(struct timespec){ 0 });
	(void)pthread_sigmask(SIG_SETMASK, &guard->before, NULL);
}

// In one write, so that lines from several threads do not mix.
static void line_write(int fd, json_object *line, int patience_ms)
{
	GUARD_PIPES;
	SCOPED_BYTES struct bytes text = { 0 };
	const char *json = json_reply_text(line);
	bytes_append(&text, json, strlen(json));
	bytes_append(&text, "\n", 1);
	if (!text.failed &&
	    TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLOUT }, 1, patience_ms)) > 0)
		(void)!TEMP_FAILURE_RETRY(write(fd, text.data, text.size));
}

void progress_write(int fd, const struct profattach_progress *progress)
{
	static const char *const stages[] = { "notice", "ready", "started", "progress",
					      "finished" };
	if (fd < 0)
		return;
	SCOPED_JSON json_object *line = json_object_new_object();
	json_set_text(line, "event", stages[progress->stage]);
	if (progress->stage == PROFATTACH_NOTICE)
		json_set_text(line, "text", progress->text);
	else
		json_set_number(line, "pid", progress->pid);
	if (progress->stage >= PROFATTACH_PROGRESS) {
		json_set_number(line, "elapsed_ns", progress->elapsed_ns);
		json_set_number(line, "events", progress->events);
		json_set_number(line, "dropped", progress->dropped);
		json_set_number(line, "bytes", progress->bytes);
		json_set_number(line, "processes", progress->processes);
	}
	if (progress->stage == PROFATTACH_FINISHED) {
		json_set_text(line, "file", progress->text);
		json_set_text(line, "ending", ending_name(progress->ending));
	}
	line_write(fd, line, progress->stage == PROFATTACH_PROGRESS ? 0 : READER_PATIENCE_MS);
}

void progress_write_error(int fd, const struct profattach_error *err)
{
	if (fd < 0)
		return;
	SCOPED_JSON json_object *line = json_object_new_object();
	json_set_text(line, "event", "failed");
	json_set(line, "error", error_json(err));
	line_write(fd, line, READER_PATIENCE_MS);
}
