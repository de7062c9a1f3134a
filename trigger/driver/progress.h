// Progress and errors as versioned JSON.
#pragma once

#include "trigger/base/json.h"

#include <profattach/trigger.h>
#include <signal.h>

json_object *error_json(const struct profattach_error *err);
const char *ending_name(enum profattach_ending ending);

// Each writes one line, unless `fd` is -1. A reader that is slow misses "progress" lines, and one
// that has gone raises no SIGPIPE.
void progress_write(int fd, const struct profattach_progress *progress);
void progress_write_error(int fd, const struct profattach_error *err);

// Keeps SIGPIPE from the calling thread for a scope, without touching the process's handlers.
struct pipe_guard {
	sigset_t before;
	bool was_pending;
};

#define GUARD_PIPES                                                                                \
	SCOPED(pipe_guard_end)                                                                     \
	__attribute__((unused)) struct pipe_guard pipe_guard = pipe_guard_begin()

struct pipe_guard pipe_guard_begin(void);
void pipe_guard_end(struct pipe_guard *guard);
