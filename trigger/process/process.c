// Opens a process and reads what /proc says of it.
#include "trigger/process/process.h"

#include "common/clock.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/syscall.h>

enum {
	PROC_FILE_MAX = 256 << 20,
	KERNEL_THREAD_PARENT = 2
};

static const char find_it[] = "look the PID up with 'profattach list' or 'pgrep -a NAME'";

const char *process_status_field(const struct bytes *status, const char *key)
{
	size_t length = strlen(key);
	for (const char *line = (const char *)status->data; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (strncmp(line, key, length) == 0 && line[length] == ':')
			return line + length + 1 + (line[length + 1] == '\t');
	}
	return "";
}

static long status_column(const struct bytes *status, const char *key, int column)
{
	char *at = (char *)process_status_field(status, key);
	long number = 0;
	for (int i = 0; i <= column && *at != '\n'; i++)
		number = strtol(at, &at, 10);
	return number;
}

long process_status_number(const struct bytes *status, const char *key)
{
	return status_column(status, key, 0);
}

pid_t process_status_inner_id(const struct bytes *status)
{
	enum {
		NAMESPACE_DEPTH_MAX = 32
	};
	pid_t inner = (pid_t)status_column(status, "NSpid", NAMESPACE_DEPTH_MAX);
	return inner ? inner : (pid_t)process_status_number(status, "Pid");
}

// The folder of a thread other than the main one, or -1.
static int other_thread_open(const struct process *process)
{
	SCOPED_BYTES struct bytes tids = { 0 };
	(void)process_threads(process, &tids);
	FOR_EACH (pid_t, tid, &tids) {
		char path[32];
		(void)snprintf(path, sizeof(path), "/proc/%d", *tid);
		int fd = *tid == process->pid ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (fd >= 0)
			return fd;
	}
	return -1;
}

static bool describe(struct process *process, struct profattach_error *err)
{
	pid_t pid = process->pid;
	SCOPED_BYTES struct bytes status = { 0 };
	if (process->dir_fd < 0 ||
	    !bytes_append_file(&status, process->dir_fd, "status", PROC_FILE_MAX))
		return errno == ENOENT || errno == ESRCH
			       ? fail(err, PROFATTACH_NO_PROCESS, 0, find_it,
				      "there is no process %d", pid)
			       : fail_system(err, "read /proc");
	long group = process_status_number(&status, "Tgid");
	if (group != pid)
		return fail(err, PROFATTACH_NO_PROCESS, 0, "give the id of the process",
			    "%d is a thread of process %ld, not a process", pid, group);

	const char *name = process_status_field(&status, "Name");
	(void)snprintf(process->name, sizeof(process->name), "%.*s", (int)strcspn(name, "\n"),
		       name);
	process->inner_pid = process_status_inner_id(&status);
	process->parent = (pid_t)process_status_number(&status, "PPid");
	process->uid = (uid_t)status_column(&status, "Uid", 1);
	process->gid = (gid_t)status_column(&status, "Gid", 1);

	bool main_ended = *process_status_field(&status, "State") == 'Z';
	errno = 0;
	process->live_fd = main_ended ? other_thread_open(process)
				      : fcntl(process->dir_fd, F_DUPFD_CLOEXEC, 0);
	if (main_ended && process->live_fd < 0 && !errno_is_shortage())
		return fail(
			err, PROFATTACH_NO_PROCESS, 0, "start the program again",
			"process %d is a zombie: it has ended, and its parent has not collected it",
			pid);
	bool has_memory = main_ended || *process_status_field(&status, "VmSize");
	if (!has_memory && (pid == KERNEL_THREAD_PARENT || process->parent == KERNEL_THREAD_PARENT))
		return fail(err, PROFATTACH_UNSUPPORTED, 0, "use 'perf' for the kernel",
			    "%d (%s) is a kernel thread", pid, process->name);
	return process->live_fd >= 0 || fail_system(err, "read /proc");
}

bool process_open(pid_t pid, struct process *process_out, struct profattach_error *err)
{
	char path[32];
	(void)snprintf(path, sizeof(path), "/proc/%d", pid);
	SCOPED_PROCESS struct process process = PROCESS_NONE;
	process.pid = pid;
	// The folder comes first: reading it afterwards proves that the pidfd is of the same
	// process.
	process.dir_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (process.dir_fd >= 0)
		process.pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	int pidfd_errno = errno;
	if (!describe(&process, err))
		return false;
	errno = pidfd_errno;
	if (process.pidfd < 0)
		return fail_system(err, "hold on to the process with pidfd_open");
	*process_out = process;
	process = PROCESS_NONE;
	return true;
}

void process_close(struct process *process)
{
	fd_release(&process->pidfd);
	fd_release(&process->dir_fd);
	fd_release(&process->live_fd);
}

bool process_has_ended(const struct process *process)
{
	return poll(&(struct pollfd){ .fd = process->pidfd, .events = POLLIN }, 1, 0) > 0;
}

bool process_read(const struct process *process, const char *path, struct bytes *out)
{
	out->size = 0;
	return bytes_append_file(out, process->live_fd, path, PROC_FILE_MAX);
}

uint64_t process_stat_field(const struct bytes *stat, enum stat_field field)
{
	// The name may hold blanks and brackets, so fields are counted from its end.
	const char *at = stat->size ? strrchr((const char *)stat->data, ')') : NULL;
	for (unsigned i = STAT_NAME; at && i < field; i++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

uint64_t process_age_ns(const struct process *process)
{
	SCOPED_BYTES struct bytes stat = { 0 };
	if (!bytes_append_file(&stat, process->dir_fd, "stat", PROC_FILE_MAX))
		return 0;
	uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	return clock_read_ns(CLOCK_BOOTTIME) -
	       process_stat_field(&stat, STAT_START_TICKS) * tick_ns;
}

char *process_getenv(const struct process *process, const char *name)
{
	SCOPED_BYTES struct bytes environment = { 0 };
	if (!process_read(process, "environ", &environment))
		return NULL;
	size_t length = strlen(name);
	const char *entry = (const char *)environment.data, *end = entry + environment.size;
	for (; entry < end; entry += strlen(entry) + 1)
		if (strncmp(entry, name, length) == 0 && entry[length] == '=')
			return strdup(entry + length + 1);
	return NULL;
}

char *process_command(const struct process *process)
{
	SCOPED_BYTES struct bytes line = { 0 };
	if (!process_read(process, "cmdline", &line) || !line.size)
		return strdup(process->name);
	while (line.size && (line.data[line.size - 1] == '\0' || line.data[line.size - 1] == ' '))
		line.size--;
	FOR_EACH (char, letter, &line)
		if (!*letter)
			*letter = ' ';
	return strndup((char *)line.data, line.size);
}

bool process_threads(const struct process *process, struct bytes *tids_out)
{
	tids_out->size = 0;
	SCOPED_FD int fd = openat(process->dir_fd, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	SCOPED_DIR DIR *tasks = fd < 0 ? NULL : fdopendir(fd);
	if (!tasks)
		return false;
	(void)fd_take(&fd);
	for (struct dirent *entry; (entry = readdir(tasks));)
		if (entry->d_name[0] != '.')
			BYTES_APPEND(tids_out, pid_t, (pid_t)strtol(entry->d_name, NULL, 10));
	return !tids_out->failed;
}

int process_open_path(const struct process *process, const char *path, int flags)
{
	SCOPED_FD int root = openat(process->live_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct open_how how = { .flags = (unsigned)(flags | O_CLOEXEC),
				.mode = flags & O_CREAT ? 0600 : 0,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	return root < 0 ? -1 : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}
