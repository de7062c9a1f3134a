// Lists the program's own threads.
#pragma once

#include <stddef.h>
#include <sys/types.h>

enum {
	THREADS_MAX = 1 << 16
};

// For the listener thread. The ids are sorted, and valid until the next call.
size_t threads_list(const pid_t **tids_out);
