// Lists the program's own threads.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
	THREADS_MAX = 1 << 16
};

// For the listener thread. The ids are sorted, and valid until the next call. The list is made anew
// only after *expiry_ns_out, which may be NULL, so that it takes a small share of a core.
size_t threads_list(const pid_t **tids_out, uint64_t *expiry_ns_out);

// Makes the next list a new one.
void threads_expire(void);

// Whether /proc is there, and has this process's ids.
bool threads_are_in_proc(void);
