// Keeps a program from noticing that one of its system calls was interrupted by a stop.
#pragma once

#include "trigger/load/transfer.h"

// What stopping a thread would disturb, least first.
enum disturbance {
	DISTURBS_NOTHING,
	DISTURBS_RUNNING,  // It may be anywhere.
	DISTURBS_FILTERED, // Its timeout starts again if its seccomp filter is a reason to refuse.
	DISTURBS_TIMEOUT,  // Its timeout may start again, or it cannot be told what would happen.
	DISTURBS_TRANSFER, // The stub may have to finish its read or write.
	DISTURBS_RESULT,   // It could fail or come back short: never stop it.
	DISTURBS_PIECES,   // The same, and it wakes for each piece that it moves.
};

enum disturbance view_disturbance(const struct program *program, pid_t tid,
				  const struct thread_view *view);

// Whether the thread has children whose SIGCHLD is dropped. The kernel queues it while the thread
// is traced, and wakes another thread, whose call may then fail with EINTR.
bool stop_may_wake_others(const struct process *process, pid_t tid);

struct interruption {
	bool waiting; // The thread was blocked, and its call will be restarted.
	bool on_lock; // It may be waiting for a lock of the C library.
	struct remainder remainder;
};

// Call this first after a stop. It has the kernel restart a call that would fail with EINTR.
// The caller releases remainder.vector.
struct interruption interruption_mend(const struct program *program, struct tracee *tracee);

// A timed wait goes on through restart_syscall, for which a seccomp filter may kill. The first of
// these has the call itself made again, and is true if it changed anything; the second undoes it.
bool interruption_forget_time_left(struct tracee *tracee);
void interruption_recall_time_left(struct tracee *tracee);

// How a thread goes on when the kernel is no longer there to restart its call.
struct resumption {
	struct user_regs_struct registers;
	bool fails_on_signal;  // A signal handler that runs first makes the call fail,
	uint64_t unless_flags; // unless it was installed with one of these.
};

struct resumption interruption_resumption(const struct tracee *tracee);
