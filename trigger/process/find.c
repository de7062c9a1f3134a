// Searches /proc for processes.
#include "trigger/process/find.h"

#include <fcntl.h>
#include <limits.h>

enum {
	CHILDREN_FILE_MAX = 64 << 20
};

bool process_find_all(struct bytes *pids_out, struct profattach_error *err)
{
	SCOPED_DIR DIR *proc = opendir("/proc");
	if (!proc)
		return fail(err, PROFATTACH_FAILED, errno, "mount /proc", "cannot read /proc");
	pids_out->size = 0;
	pid_t self = getpid();
	for (struct dirent *entry; (entry = readdir(proc));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (pid > 0 && pid != self)
			BYTES_APPEND(pids_out, pid_t, pid);
	}
	return !pids_out->failed || fail_memory(err);
}

// The kernel keeps 15 bytes of a name, so a longer one is found through the program's file.
static bool is_named(const struct process *process, const char *name)
{
	if (strcmp(process->name, name) == 0)
		return true;
	char program[PATH_MAX] = "";
	return readlinkat(process->live_fd, "exe", program, sizeof(program) - 1) > 0 &&
	       (strcmp(basename(program), name) == 0 || strcmp(program, name) == 0);
}

bool process_find_named(const char *name, pid_t *pid_out, struct profattach_error *err)
{
	SCOPED_BYTES struct bytes pids = { 0 };
	if (!process_find_all(&pids, err))
		return false;
	char listed[200] = "";
	size_t count = 0;
	pid_t found = 0;
	FOR_EACH (pid_t, pid, &pids) {
		SCOPED_PROCESS struct process process = PROCESS_NONE;
		if (!process_open(*pid, &process, err) || !is_named(&process, name))
			continue;
		found = *pid;
		size_t length = strlen(listed);
		if (++count <= 12)
			(void)snprintf(listed + length, sizeof(listed) - length, " %d", *pid);
	}
	if (!count)
		return fail(err, PROFATTACH_NO_PROCESS, 0,
			    "look the PID up with 'profattach list' or 'pgrep -a NAME'",
			    "no process is named '%s'", name);
	if (count > 1)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0,
			    "give one PID; 'record --children' covers a parent and its workers",
			    "%zu processes are named '%s':%s", count, name, listed);
	*pid_out = found;
	return true;
}

void process_find_children(const struct process *process, struct bytes *pids)
{
	SCOPED_BYTES struct bytes tids = { 0 }, text = { 0 };
	(void)process_threads(process, &tids);
	FOR_EACH (pid_t, tid, &tids) {
		char path[48];
		(void)snprintf(path, sizeof(path), "task/%d/children", *tid);
		text.size = 0;
		if (!bytes_append_file(&text, process->dir_fd, path, CHILDREN_FILE_MAX))
			continue;
		char *at = (char *)text.data;
		for (pid_t child; (child = (pid_t)strtol(at, &at, 10)) > 0;)
			BYTES_APPEND(pids, pid_t, child);
	}
}
