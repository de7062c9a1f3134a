// One thread, stopped through ptrace so that it runs on as before if its tracer dies.
#pragma once

#include "trigger/load/program.h"

#include <sys/user.h>

enum {
	SYSCALL_ARGUMENTS = 6
};

// What /proc shows of a thread that has not been stopped.
struct thread_view {
	bool running;
	long number; // Of the system call that it is blocked in; -1 when in none.
	uint64_t arguments[SYSCALL_ARGUMENTS], sp, pc;
};

// Reads a file of the thread's folder, like process_read.
bool thread_read(const struct process *process, pid_t tid, const char *name, struct bytes *out);
bool thread_view_read(const struct process *process, pid_t tid, struct thread_view *view_out);
// The time that it had run at its last tick or switch.
bool thread_cpu_read(const struct process *process, pid_t tid, uint64_t *ns_out);

// A set of signals from a status file, such as "SigBlk".
uint64_t status_signals(const struct bytes *status, const char *key);
// The kernel drops these, unless they are blocked or the thread is traced. Then it queues them, and
// may wake another thread.
uint64_t status_ignored_signals(const struct bytes *status);

struct tracee {
	pid_t tid;
	int signal; // One that was about to be delivered, and still is on release; or 0.
	bool is_main, in_group_stop;
	struct user_regs_struct registers;
};

enum stop_result {
	STOP_DONE,
	STOP_MISSED, // The thread ended.
	STOP_FAILED,
};

// After STOP_FAILED the caller's thread must end, which is the only way to let go of a thread
// that has not stopped.
enum stop_result tracee_stop(const struct process *process, pid_t tid,
			     const struct operation *operation, struct tracee *tracee_out,
			     struct profattach_error *err);

bool tracee_set_registers(const struct tracee *tracee, const struct user_regs_struct *registers);
void tracee_release(const struct tracee *tracee);

// False, naming the tracer, when the thread with this status file has one.
bool thread_check_untraced(const struct process *process, const struct bytes *status,
			   struct profattach_error *err);
