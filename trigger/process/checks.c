// Finds out why a process cannot answer, or cannot be looked into.
#include "trigger/process/checks.h"

#include "common/clock.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/capability.h>
#include <sys/stat.h>

enum {
	SMALL_FILE_MAX = 64 << 10,
	HELD_LOOKS = 20 // A millisecond apart.
};

bool caller_is_capable(int capability)
{
	cap_t own = cap_get_proc();
	cap_flag_value_t value = CAP_CLEAR;
	if (own)
		(void)cap_get_flag(own, capability, CAP_EFFECTIVE, &value);
	(void)cap_free(own);
	return value == CAP_SET;
}

void process_tracer_name(const struct bytes *status, char name_out[static 2 * PROCESS_NAME_SIZE])
{
	*name_out = '\0';
	long tracer = process_status_number(status, "TracerPid");
	if (!tracer)
		return;
	char path[48];
	(void)snprintf(path, sizeof(path), "/proc/%ld/comm", tracer);
	SCOPED_BYTES struct bytes comm = { 0 };
	const char *name =
		bytes_append_file(&comm, AT_FDCWD, path, SMALL_FILE_MAX) ? (char *)comm.data : "?";
	(void)snprintf(name_out, 2 * PROCESS_NAME_SIZE, "%ld (%.*s)", tracer,
		       (int)strcspn(name, "\n"), name);
}

static bool is_frozen(const struct process *process)
{
	static const struct {
		const char *controller, *mount, *file, *sign;
	} freezers[] = {
		{ "0::", "/sys/fs/cgroup", "cgroup.events", "frozen 1" },
		{ "0::", "/sys/fs/cgroup/unified", "cgroup.events", "frozen 1" },
		{ ":freezer:", "/sys/fs/cgroup/freezer", "freezer.state", "FR" },
	};
	SCOPED_BYTES struct bytes groups = { 0 };
	if (!process_read(process, "cgroup", &groups))
		return false;
	for (size_t i = 0; i < COUNT_OF(freezers); i++) {
		const char *group = strstr((char *)groups.data, freezers[i].controller);
		if (!group)
			continue;
		group += strlen(freezers[i].controller);
		char path[PATH_MAX];
		(void)snprintf(path, sizeof(path), "%s%.*s/%s", freezers[i].mount,
			       (int)strcspn(group, "\n"), group, freezers[i].file);
		SCOPED_BYTES struct bytes state = { 0 };
		if (bytes_append_file(&state, AT_FDCWD, path, SMALL_FILE_MAX) &&
		    strstr((char *)state.data, freezers[i].sign))
			return true;
	}
	return false;
}

// A tracer such as strace stops a thread all the time, but never for long.
static bool is_held(const struct process *process, struct bytes *status)
{
	static const char switches[] = "voluntary_ctxt_switches";
	long first = process_status_number(status, switches);
	for (int i = 0; i < HELD_LOOKS; i++) {
		if (*process_status_field(status, "State") != 't' ||
		    process_status_number(status, switches) != first)
			return false;
		struct timespec pause = clock_timespec(NS_PER_MS);
		(void)nanosleep(&pause, NULL);
		if (!process_read(process, "status", status))
			return false;
	}
	return true;
}

bool fail_ended(const struct process *process, struct profattach_error *err)
{
	return fail(err, PROFATTACH_NO_PROCESS, 0, "start the program again",
		    "process %d has ended", process->pid);
}

static bool fail_unread(const struct process *process, struct profattach_error *err)
{
	return errno_is_shortage() ? fail_system(err, "read /proc") : fail_ended(process, err);
}

bool process_check_running(const struct process *process, struct profattach_error *err)
{
	SCOPED_BYTES struct bytes status = { 0 };
	if (process_has_ended(process))
		return fail_ended(process, err);
	if (!process_read(process, "status", &status))
		return fail_unread(process, err);
	if (*process_status_field(&status, "State") == 'T')
		return fail(err, PROFATTACH_TIMED_OUT, 0,
			    "let it go on with 'kill -CONT PID', or 'fg' in its shell",
			    "process %d is stopped by a signal", process->pid);
	if (is_held(process, &status)) {
		char tracer[2 * PROCESS_NAME_SIZE];
		process_tracer_name(&status, tracer);
		return fail(err, PROFATTACH_TIMED_OUT, 0, "let it continue in the debugger",
			    "process %d is held stopped by a debugger, process %s", process->pid,
			    tracer);
	}
	if (is_frozen(process))
		return fail(err, PROFATTACH_TIMED_OUT, 0,
			    "thaw it, as with 'docker unpause' or 'systemctl thaw'",
			    "process %d is frozen by its control group", process->pid);
	return true;
}

// The first of the real, effective and saved ids on a line of a status file that is not `own`.
static unsigned other_id(const struct bytes *status, const char *key, unsigned own)
{
	char *at = (char *)process_status_field(status, key);
	unsigned id = own;
	for (int i = 0; i < 3 && id == own; i++)
		id = (unsigned)strtoul(at, &at, 10);
	return id;
}

// The first capability that the process may use and the caller lacks, or -1.
static int extra_capability(const struct bytes *status)
{
	uint64_t permitted = strtoull(process_status_field(status, "CapPrm"), NULL, 16);
	for (int capability = 0; permitted; capability++, permitted >>= 1)
		if (permitted & 1 && !caller_is_capable(capability))
			return capability;
	return -1;
}

// Follows the order of the kernel's own check, which ptrace(2) gives.
static bool fail_access(const struct process *process, struct profattach_error *err)
{
	static const char be_root[] = "run profattach as root, with CAP_SYS_PTRACE";
	static const char be_owner[] =
		"run profattach as that user and group, or as root with CAP_SYS_PTRACE";
	pid_t pid = process->pid;
	SCOPED_BYTES struct bytes status = { 0 };
	struct stat owner;
	if (!process_read(process, "status", &status) ||
	    fstatat(process->live_fd, "mem", &owner, 0) < 0)
		return fail_unread(process, err);
	if (!caller_is_capable(CAP_SYS_PTRACE)) {
		unsigned uid = other_id(&status, "Uid", geteuid());
		if (uid != geteuid())
			return fail(err, PROFATTACH_NOT_PERMITTED, 0, be_owner,
				    "process %d belongs to another user (uid %u), and you lack "
				    "CAP_SYS_PTRACE",
				    pid, uid);
		unsigned gid = other_id(&status, "Gid", getegid());
		if (gid != getegid())
			return fail(err, PROFATTACH_NOT_PERMITTED, 0, be_owner,
				    "process %d runs in another group (gid %u), and you lack "
				    "CAP_SYS_PTRACE",
				    pid, gid);
		int capability = extra_capability(&status);
		if (capability >= 0) {
			char *name = cap_to_name(capability);
			error_set(err, PROFATTACH_NOT_PERMITTED, 0, be_root,
				  "process %d has capabilities that you lack, such as %s", pid,
				  name ? name : "?");
			(void)cap_free(name);
			return false;
		}
		// The kernel gives root the files of such a process, which says nothing of root's.
		if (owner.st_uid != uid || uid == 0)
			return fail(err, PROFATTACH_NOT_PERMITTED, 0, be_root,
				    "process %d is not dumpable: it changed its user, or asked not "
				    "to be inspected",
				    pid);
	}
	return fail(err, PROFATTACH_NOT_PERMITTED, 0,
		    "run profattach on the host, and look for a denial in the audit log",
		    "a security module or a user namespace keeps you out of process %d", pid);
}

bool process_check_access(const struct process *process, struct profattach_error *err)
{
	// Following this link needs ptrace's read access, and nothing else.
	SCOPED_FD int root = openat(process->live_fd, "root", O_PATH | O_CLOEXEC);
	if (root >= 0)
		return true;
	if (errno == EACCES || errno == EPERM)
		return fail_access(process, err);
	if (errno == ENOENT || errno == ESRCH)
		return fail_ended(process, err);
	return fail_system(err, "read /proc");
}
