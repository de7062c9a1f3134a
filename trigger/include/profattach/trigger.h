// The profattach trigger as a library.
#ifndef PROFATTACH_TRIGGER_H
#define PROFATTACH_TRIGGER_H

// Stable: each value is the command's exit status.
enum profattach_cause {
	PROFATTACH_FAILED = 1,
	PROFATTACH_BAD_ARGUMENT,
	PROFATTACH_NO_PROCESS,
	PROFATTACH_NOT_PERMITTED,
	PROFATTACH_UNSUPPORTED,
	PROFATTACH_TIMED_OUT,
	PROFATTACH_PROFILER_FAILED,
};

// The caller owns it, so failing never allocates.
struct profattach_error {
	enum profattach_cause cause;
	int os_errno;	    // 0 unless a system call failed; ECANCELED after a cancel.
	const char *remedy; // Static text, never NULL: what to do next.
	char what[1024];    // What failed, and on which object. May hold any bytes but NUL.
};

#endif
