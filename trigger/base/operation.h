// What bounds one thing that a user asked for: a deadline, a way to cancel, and someone to tell.
#pragma once

#include "trigger/base/error.h"

#include <stddef.h>
#include <stdint.h>

#define OPERATION_TIMEOUT_NS UINT64_C(5000000000) // Unless the user gives another.

struct operation {
	uint64_t timeout_ns;  // What each exchange with a target may take.
	uint64_t deadline_ns; // Monotonic; set by operation_restart.
	int cancel_fd;	      // Readable once cancelled, and from then on; or -1.
	void (*notice)(void *context, const char *text); // May be NULL.
	void *context;
};

// A copy whose timeout runs from now.
struct operation operation_restart(const struct operation *operation);

// The same, and it cannot be cancelled: for tidying up after a cancel.
struct operation operation_for_cleanup(const struct operation *operation);

// False, with *err filled, once cancelled or past the deadline. `awaited` ends the sentence
// "timed out waiting for ...".
bool operation_check(const struct operation *operation, const char *awaited,
		     struct profattach_error *err);

// Waits until `fd` has one of the poll `events`, an error or a hang-up.
bool operation_wait(const struct operation *operation, int fd, short events, const char *awaited,
		    struct profattach_error *err);

// Sleeps between two looks at something that cannot be waited on.
bool operation_pause(const struct operation *operation, uint64_t pause_ns, const char *awaited,
		     struct profattach_error *err);

// Whole messages on a non-blocking socket. A peer that hangs up gives os_errno ECONNRESET.
// `fds`, which may be NULL, go with the first byte.
bool operation_send(const struct operation *operation, int fd, const void *data, size_t size,
		    const int *fds, size_t fd_count, struct profattach_error *err);
bool operation_receive(const struct operation *operation, int fd, void *data, size_t size,
		       struct profattach_error *err);

// One line for the user that is neither a result nor an error.
__attribute__((format(printf, 2, 3))) void operation_notice(const struct operation *operation,
							    const char *format, ...);
