// Stops and releases one thread.
#include "trigger/load/tracee.h"

#include "common/clock.h"
#include "common/signals.h"
#include "trigger/process/checks.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
	THREAD_FILE_MAX = 1 << 20
};

bool thread_read(const struct process *process, pid_t tid, const char *name, struct bytes *out)
{
	char path[64];
	(void)snprintf(path, sizeof(path), "task/%d/%s", tid, name);
	out->size = 0;
	return bytes_append_file(out, process->dir_fd, path, THREAD_FILE_MAX);
}

bool thread_view_read(const struct process *process, pid_t tid, struct thread_view *view_out)
{
	SCOPED_BYTES struct bytes line = { 0 };
	if (!thread_read(process, tid, "syscall", &line))
		return false;
	char *at = (char *)line.data;
	struct thread_view view = { .running = *at == 'r', .number = -1 };
	if (!view.running) {
		view.number = strtol(at, &at, 10);
		for (int i = 0; view.number >= 0 && i < SYSCALL_ARGUMENTS; i++)
			view.arguments[i] = strtoull(at, &at, 16);
		view.sp = strtoull(at, &at, 16);
		view.pc = strtoull(at, &at, 16);
	}
	*view_out = view;
	return true;
}

bool thread_cpu_read(const struct process *process, pid_t tid, uint64_t *ns_out)
{
	SCOPED_BYTES struct bytes times = { 0 };
	if (!thread_read(process, tid, "schedstat", &times))
		return false;
	*ns_out = strtoull((char *)times.data, NULL, 10);
	return true;
}

uint64_t status_signals(const struct bytes *status, const char *key)
{
	return strtoull(process_status_field(status, key), NULL, 16);
}

uint64_t status_ignored_signals(const struct bytes *status)
{
	uint64_t by_default = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) |
			      SIGNAL_BIT(SIGWINCH);
	return status_signals(status, "SigIgn") | (by_default & ~status_signals(status, "SigCgt"));
}

bool thread_check_untraced(const struct process *process, const struct bytes *status,
			   struct profattach_error *err)
{
	char tracer[2 * PROCESS_NAME_SIZE];
	process_tracer_name(status, tracer);
	return !*tracer || fail(err, PROFATTACH_NOT_PERMITTED, 0,
				"detach the debugger or tracer first, " OR_USE_RUN,
				"process %d is already traced by process %s", process->pid, tracer);
}

static enum stop_result seize_refusal(const struct process *process, pid_t tid,
				      struct profattach_error *err)
{
	int seize_errno = errno;
	SCOPED_BYTES struct bytes status = { 0 };
	if (seize_errno == ESRCH || !thread_read(process, tid, "status", &status) ||
	    strchr("ZX", *process_status_field(&status, "State")))
		return STOP_MISSED;
	if (thread_check_untraced(process, &status, err))
		error_set(err, PROFATTACH_NOT_PERMITTED, seize_errno,
			  "look for a denial in the audit log, " OR_USE_RUN,
			  "the kernel does not let you trace process %d", process->pid);
	return STOP_FAILED;
}

// A thread that dies while it is traced holds up an exec until its tracer collects it. The main
// thread's status is the parent's to collect.
static enum stop_result dead_thread_collect(const struct tracee *tracee)
{
	siginfo_t event;
	if (!tracee->is_main)
		(void)waitid(P_PID, (id_t)tracee->tid, &event, WEXITED | __WALL);
	return STOP_MISSED;
}

enum stop_result tracee_stop(const struct process *process, pid_t tid,
			     const struct operation *operation, struct tracee *tracee_out,
			     struct profattach_error *err)
{
	if (ptrace(PTRACE_SEIZE, tid, 0, 0) < 0)
		return seize_refusal(process, tid, err);
	// The id cannot be reused while it is traced, but may have been before.
	char path[32];
	(void)snprintf(path, sizeof(path), "task/%d", tid);
	if (faccessat(process->dir_fd, path, F_OK, 0) < 0) {
		error_set(err, PROFATTACH_FAILED, errno, "try again",
			  "thread %d left process %d during the load", tid, process->pid);
		return STOP_FAILED;
	}
	if (ptrace(PTRACE_INTERRUPT, tid, 0, 0) < 0)
		return STOP_MISSED;

	// The stop may have broken off a system call, which has to be mended whatever the user
	// wants by now.
	const struct operation patient = operation_for_cleanup(operation);
	siginfo_t event = { 0 };
	for (uint64_t pause_ns = 10 * NS_PER_US;; pause_ns += pause_ns / 16) {
		// WNOWAIT leaves an exit status for the parent, and a signal that was being
		// delivered in place, should this tracer die.
		if (waitid(P_PID, (id_t)tid, &event,
			   WSTOPPED | WEXITED | WNOWAIT | WNOHANG | __WALL) < 0)
			return STOP_MISSED;
		if (event.si_pid)
			break;
		if (!operation_pause(&patient, pause_ns, "a thread to come out of the kernel", err))
			return STOP_FAILED;
	}
	bool is_event = event.si_status >> 8 == PTRACE_EVENT_STOP;
	int number = event.si_status & 0xff;
	struct tracee tracee = { .tid = tid,
				 .is_main = tid == process->pid,
				 .signal = is_event ? 0 : number,
				 .in_group_stop = is_event && number != SIGTRAP };
	if (event.si_code != CLD_TRAPPED || ptrace(PTRACE_GETREGS, tid, 0, &tracee.registers) < 0)
		return dead_thread_collect(&tracee);
	*tracee_out = tracee;
	return STOP_DONE;
}

bool tracee_set_registers(const struct tracee *tracee, const struct user_regs_struct *registers)
{
	return ptrace(PTRACE_SETREGS, tracee->tid, 0, registers) == 0;
}

void tracee_release(const struct tracee *tracee)
{
	if (ptrace(PTRACE_DETACH, tracee->tid, 0, (long)tracee->signal) < 0 && errno == ESRCH)
		(void)dead_thread_collect(tracee);
}
