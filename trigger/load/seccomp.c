// Reads a thread's seccomp filters where the kernel allows it, and otherwise tries them out.
#include "trigger/load/filter.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

enum {
	STATUS_MAX = 1 << 20,
	ANCESTORS_MAX = 256
};

bool seccomp_applies(const struct bytes *status)
{
	return process_status_number(status, "Seccomp") != SECCOMP_MODE_DISABLED;
}

static bool fail_forbidden(const struct process *process, const char *call,
			   struct profattach_error *err)
{
	return fail(err, PROFATTACH_NOT_PERMITTED, 0,
		    "let the filter allow that call, or run the program without the filter under "
		    "'profattach run -- COMMAND'",
		    "the seccomp filter of process %d could kill it for a call that the agent "
		    "needs: %s",
		    process->pid, call);
}

// The furthest ancestor up to which every process has `count` filters. Filters are inherited and
// never removed, so they are that ancestor's. 0 is whatever entered this PID namespace.
static pid_t filters_origin(pid_t pid, long count)
{
	pid_t origin = -1;
	for (int i = 0; pid && i < ANCESTORS_MAX; i++) {
		char path[32];
		SCOPED_BYTES struct bytes status = { 0 };
		(void)snprintf(path, sizeof(path), "/proc/%d/status", pid);
		if (!bytes_append_file(&status, AT_FDCWD, path, STATUS_MAX) ||
		    process_status_number(&status, "Seccomp_filters") != count)
			break;
		origin = pid;
		pid = (pid_t)process_status_number(&status, "PPid");
	}
	return pid ? origin : 0;
}

// Makes each call, with arguments that make it fail, in a child that may be killed for it.
static void calls_try(volatile size_t *progress)
{
	(void)prctl(PR_SET_DUMPABLE, 0);
	(void)prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (; *progress < needed_call_count; ++*progress) {
		const struct needed_call *call = &needed_calls[*progress];
		uint64_t first = call->known & 1 ? call->arguments[0] : INT32_MAX;
		if (call->number == SYS_clone)
			first &= ~(uint64_t)CLONE_VM;
		// These would not come back.
		if (call->number == SYS_exit || call->number == SYS_rt_sigreturn ||
		    call->number == SYS_pause)
			continue;
		// A sleep clears what there is to restart, and the call then fails with EINTR.
		bool restarts = call->number == SYS_restart_syscall;
		if (restarts)
			(void)nanosleep(&(struct timespec){ 0 }, NULL);
		long result = syscall(call->number, first, -1L, -1L, -1L, -1L, -1L);
		if (restarts ? errno != EINTR
			     : call->essential && result < 0 && (errno == EPERM || errno == EACCES))
			break;
	}
	(void)syscall(SYS_exit, 0);
}

static bool own_filters_check(const struct process *process, struct profattach_error *err)
{
	size_t *progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (progress == MAP_FAILED)
		return fail_memory(err);
	// A fork that runs none of the caller's handlers and sends it no signal.
	long child = syscall(SYS_clone, 0, 0, 0, 0, 0);
	if (child == 0)
		calls_try(progress);
	while (child > 0 && waitpid((pid_t)child, NULL, __WALL) < 0 && errno == EINTR)
		;
	size_t reached = *progress;
	(void)munmap(progress, sizeof(*progress));
	if (child < 0)
		return fail_system(err, "start a process");
	return reached == needed_call_count ||
	       fail_forbidden(process, needed_calls[reached].name, err);
}

static bool unreadable_check(const struct process *process, long count,
			     struct profattach_error *err)
{
	pid_t origin = filters_origin(process->pid, count);
	if (origin >= 0 && origin == filters_origin(getpid(), count))
		return own_filters_check(process, err);
	return fail(err, PROFATTACH_NOT_PERMITTED, 0,
		    "run profattach with CAP_SYS_ADMIN and no filter of its own, or inside the "
		    "same container, " OR_USE_RUN,
		    "process %d has a seccomp filter that you may not read, and that could kill it",
		    process->pid);
}

bool seccomp_check(const struct process *process, const struct tracee *tracee,
		   const struct bytes *status, struct profattach_error *err)
{
	if (!seccomp_applies(status))
		return true;
	if (process_status_number(status, "Seccomp") == SECCOMP_MODE_STRICT)
		return fail_forbidden(process, "mmap", err);
	SCOPED_FREE struct sock_filter *code = malloc(BPF_MAXINSNS * sizeof(*code));
	if (!code)
		return fail_memory(err);
	for (long index = 0;; index++) {
		long count = ptrace(PTRACE_SECCOMP_GET_FILTER, tracee->tid, index, code);
		if (count < 0)
			return (index && errno == ENOENT) ||
			       unreadable_check(process,
						process_status_number(status, "Seccomp_filters"),
						err);
		for (const struct needed_call *call = needed_calls;
		     call < needed_calls + needed_call_count; call++)
			if (filter_run(code, (size_t)count, call) >
			    (call->essential ? FILTER_ALLOWS : FILTER_MAY_FAIL))
				return fail_forbidden(process, call->name, err);
	}
}
