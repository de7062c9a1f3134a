// Loads a profiler's library from a private copy.
//
// The copy works where the process cannot see or read the file, and cannot change under the process
// when the file is rebuilt.
#pragma once

#include "agent/host/outcome.h"

#include <profattach/profiler.h>

struct library_copy {
	int fd;		      // In the listener's table; -1 for none.
	char path[256];	      // Where the host thread finds it; "" when there is no such place.
	bool on_disk;	      // It is a file to remove.
	bool original_usable; // The process sees the very same file at the path that was asked for.
};

// For the listener thread. Copies `source_fd`, or `path` when that is -1, and checks that the copy
// is safe to hand to the loader.
bool library_copy_make(const char *path, int source_fd, struct library_copy *copy,
		       struct outcome *outcome);
void library_copy_release(struct library_copy *copy);

// For the host thread.
void *library_load(const struct library_copy *copy, const char *path,
		   const struct profattach_profiler **entry_out, struct outcome *outcome);
void library_unload(void *handle);
