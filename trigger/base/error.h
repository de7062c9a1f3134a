// Reporting a failure in one statement.
#pragma once

#include <profattach/trigger.h>
#include <stdbool.h>

// A non-zero `os_errno` adds its description to the text.
__attribute__((format(printf, 5, 6))) void error_set(struct profattach_error *err,
						     enum profattach_cause cause, int os_errno,
						     const char *remedy, const char *format, ...);

// Fills *err and is false. A macro, so that static analysis sees the value.
#define fail(...) (error_set(__VA_ARGS__), false)

#define fail_memory(err)                                                                           \
	fail(err, PROFATTACH_FAILED, 0, "free some memory, or raise the limit, and try again",     \
	     "out of memory")

// Whether a call failed for this process's lack of descriptors or memory, which says nothing of
// what it was looking for.
bool errno_is_shortage(void);

// For a call that fails only when the machine is short of descriptors, threads or memory.
#define fail_system(err, doing)                                                                    \
	fail(err, PROFATTACH_FAILED, errno, "check the limits in 'ulimit -a' and try again",       \
	     "cannot %s", doing)
