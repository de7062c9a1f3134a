// The requests that change what an agent is doing.
#pragma once

#include "trigger/native/link.h"
#include "trigger/target/target.h"

// A profiler's file, opened on the caller's side.
struct profiler_file {
	int fd;
	char path[PATH_MAX];
};

#define SCOPED_PROFILER_FILE SCOPED(profiler_file_close)

// `name` is a path, or the name of a built-in profiler.
bool profiler_file_open(const char *name, struct profiler_file *file, struct profattach_error *err);
void profiler_file_close(struct profiler_file *file);

// False, saying which side is too old, unless the two may talk.
bool request_check_versions(const struct link *link, struct profattach_error *err);

// `recording` is the number of the recording that the profiler is for, or 0.
bool request_attach(struct link *link, const struct profiler_file *file,
		    const struct attach_options *options, uint32_t recording,
		    struct profattach_error *err);

bool request_record(struct link *link, const struct record_options *options, size_t profiler_count,
		    int buffers_fd, int lease_fd, uint32_t *recording_out,
		    struct profattach_error *err);

// `name` may be NULL for everything.
struct detach_request request_detach_build(const struct link *link, const char *name);
