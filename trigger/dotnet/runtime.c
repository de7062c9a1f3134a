// Looks at a .NET runtime through /proc.
#include "trigger/dotnet/runtime.h"

#include "trigger/base/intern.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/un.h>

#define SOCKET_PREFIX "dotnet-diagnostic-"

enum {
	STAT_FILE_MAX = 4096,
};

int runtime_open_path(const struct process *process, const char *path)
{
	if (*path == '/')
		return process_open_path(process, path, O_PATH);
	SCOPED_FD int folder = openat(process->live_fd, "cwd", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return folder < 0 ? -1 : openat(folder, path, O_PATH | O_CLOEXEC);
}

void runtime_temporary_folder(const struct process *process, char folder_out[PATH_MAX])
{
	SCOPED_FREE char *folder = process_getenv(process, "TMPDIR");
	(void)snprintf(folder_out, PATH_MAX, "%s", folder && *folder ? folder : "/tmp");
}

int runtime_open_usual_socket(const struct process *process)
{
	SCOPED_BYTES struct bytes stat = { 0 };
	if (!bytes_append_file(&stat, process->dir_fd, "stat", STAT_FILE_MAX))
		return -1;
	char folder[PATH_MAX], path[PATH_MAX];
	runtime_temporary_folder(process, folder);
	(void)snprintf(path, sizeof(path), "%s/" SOCKET_PREFIX "%d-%" PRIu64 "-socket", folder,
		       process->inner_pid, process_stat_field(&stat, STAT_START_TICKS));
	return runtime_open_path(process, path);
}

static void socket_inodes_add(const struct process *process, struct intern *inodes)
{
	SCOPED_FD int fd = openat(process->live_fd, "fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	SCOPED_DIR DIR *fds = fd < 0 ? NULL : fdopendir(fd);
	if (!fds)
		return;
	(void)fd_take(&fd);
	for (struct dirent *entry; (entry = readdir(fds));) {
		static const char prefix[] = "socket:[";
		char link[48] = "";
		if (readlinkat(dirfd(fds), entry->d_name, link, sizeof(link) - 1) < 0 ||
		    strncmp(link, prefix, strlen(prefix)) != 0)
			continue;
		uint64_t inode = strtoull(link + strlen(prefix), NULL, 10);
		(void)intern_add(inodes, &inode, sizeof(inode));
	}
}

bool runtime_find_bound_socket(const struct process *process, char path_out[PATH_MAX])
{
	enum {
		COLUMNS_BEFORE_INODE = 6
	};
	SCOPED(intern_release) struct intern inodes = { 0 };
	SCOPED_BYTES struct bytes table = { 0 };
	socket_inodes_add(process, &inodes);
	if (!inodes.count || !process_read(process, "net/unix", &table))
		return false;
	for (char *rest = (char *)table.data, *line; (line = strsep(&rest, "\n"));) {
		for (int i = 0; i < COLUMNS_BEFORE_INODE; i++) {
			line += strcspn(line, " ");
			line += strspn(line, " ");
		}
		uint64_t inode = strtoull(line, &line, 10);
		if (*line++ != ' ' || intern_find(&inodes, &inode, sizeof(inode)) == INTERN_NONE)
			continue;
		// The runtime cuts the name wherever a socket address ends.
		const char *name = basename(line);
		bool cut = strlen(line) == sizeof(((struct sockaddr_un *)0)->sun_path) - 1;
		if (*name && strncmp(name, SOCKET_PREFIX,
				     cut ? strnlen(name, strlen(SOCKET_PREFIX))
					 : strlen(SOCKET_PREFIX)) == 0) {
			(void)snprintf(path_out, PATH_MAX, "%s", line);
			return true;
		}
	}
	return false;
}

char *runtime_setting(const struct process *process, const char *name, const char *other_prefix)
{
	char variable[128];
	(void)snprintf(variable, sizeof(variable), "DOTNET_%s", name);
	char *value = process_getenv(process, variable);
	(void)snprintf(variable, sizeof(variable), "%s%s", other_prefix, name);
	return value ? value : process_getenv(process, variable);
}

bool runtime_check_enabled(const struct process *process, struct profattach_error *err)
{
	static const char *const switches[] = { "EnableDiagnostics", "EnableDiagnostics_IPC" };
	for (size_t i = 0; i < COUNT_OF(switches); i++) {
		SCOPED_FREE char *value = runtime_setting(process, switches[i], "COMPlus_");
		char *end = value;
		if (value && strtoul(value, &end, 16) == 0 && end != value)
			return fail(
				err, PROFATTACH_UNSUPPORTED, 0,
				"start the program without that variable, in its DOTNET_ and "
				"COMPlus_ forms",
				"diagnostics are switched off in process %d: it has DOTNET_%s=0",
				process->pid, switches[i]);
	}
	return true;
}

// Counts the threads whose stat file has `name`, and adds up their CPU time.
static size_t threads_named(const struct process *process, const char *name, uint64_t *ticks_out)
{
	SCOPED_BYTES struct bytes tids = { 0 }, stat = { 0 };
	size_t count = 0;
	*ticks_out = 0;
	(void)process_threads(process, &tids);
	FOR_EACH (pid_t, tid, &tids) {
		char path[32];
		(void)snprintf(path, sizeof(path), "task/%d/stat", *tid);
		stat.size = 0;
		if (!bytes_append_file(&stat, process->dir_fd, path, STAT_FILE_MAX) ||
		    !strstr((const char *)stat.data, name))
			continue;
		count++;
		*ticks_out += process_stat_field(&stat, STAT_USER_TICKS) +
			      process_stat_field(&stat, STAT_SYSTEM_TICKS);
	}
	return count;
}

bool runtime_has_started(const struct process *process)
{
	uint64_t ticks;
	return threads_named(process, "(.NET Finalizer)", &ticks) > 0;
}

uint64_t runtime_server_ticks(const struct process *process)
{
	uint64_t ticks;
	(void)threads_named(process, "(.NET EventPipe)", &ticks);
	return ticks;
}
