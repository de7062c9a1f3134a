// Creates the named event, and opens, closes and tidies up after named pipes.
#include "agent/server/endpoint.h"

#include "agent/guest/scratch.h"
#include "common/address.h"
#include "common/futex.h"
#include "common/scope.h"

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
	BACKLOG = 64
};

// The event's copy of the path is for triggers, who can also write to it.
static struct {
	atomic_int owner; // The process that has the pipe open, or 0.
	int socket_fd, path_fd;
	char path[PIPE_PATH_SIZE];
} endpoint;

struct named_event *event_create(bool always_on)
{
	char name[64];
	(void)snprintf(name, sizeof(name), EVENT_PREFIX "%d_" VERSION_TEXT, getpid());
	struct named_event first = { .layout = EVENT_LAYOUT,
				     .pipe_fd = -1,
				     .always_on = always_on };
	(void)snprintf(first.libc_version, sizeof(first.libc_version), "%s",
		       gnu_get_libc_version());
	if (memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING) != EVENT_FD ||
	    write(EVENT_FD, &first, sizeof(first)) != sizeof(first) ||
	    fcntl(EVENT_FD, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		return NULL;
	struct named_event *event =
		mmap(NULL, sizeof(*event), PROT_READ | PROT_WRITE, MAP_SHARED, EVENT_FD, 0);
	if (event == MAP_FAILED)
		return NULL;
	(void)madvise(event, sizeof(*event), MADV_DONTFORK);
	return event;
}

void event_destroy(struct named_event *event)
{
	atomic_fetch_add(&event->answers, 1);
	futex_wake(&event->answers);
	(void)munmap(event, sizeof(*event));
}

static bool is_abandoned(const char *path, pid_t pid)
{
	struct stat file;
	if ((pid != getpid() && (kill(pid, 0) == 0 || errno != ESRCH)) || lstat(path, &file) < 0 ||
	    !S_ISSOCK(file.st_mode))
		return false;
	// It may be another PID namespace's. A live one refuses the wrong type, and is not woken.
	SCOPED_FD int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct address address = address_named(path);
	return fd >= 0 && connect(fd, &address.any, address.size) < 0 && errno == ECONNREFUSED;
}

// A process that is killed, or execs, with its pipe open cannot remove the file. The next one does.
static void folder_sweep(const char *folder)
{
	SCOPED_DIR DIR *entries = opendir(folder[0] ? folder : "/");
	for (struct dirent *entry; entries && (entry = readdir(entries));) {
		char path[PIPE_PATH_SIZE];
		if (strncmp(entry->d_name, PIPE_PREFIX, strlen(PIPE_PREFIX)) != 0 ||
		    snprintf(path, sizeof(path), "%s/%s", folder, entry->d_name) >= PIPE_PATH_SIZE)
			continue;
		pid_t pid = (pid_t)strtol(entry->d_name + strlen(PIPE_PREFIX), NULL, 10);
		if (pid > 0 && strcmp(path, endpoint.path) != 0 && is_abandoned(path, pid))
			(void)unlink(path);
	}
}

// A NULL folder gives an abstract socket, for a process that can write nowhere.
static bool pipe_open_in(const char *folder)
{
	(void)snprintf(endpoint.path, sizeof(endpoint.path), "%s%s" PIPE_PREFIX "%d_%s_%08x",
		       folder ? folder : "", folder ? "/" : "@", getpid(), VERSION_TEXT,
		       (unsigned)scratch_random());
	SCOPED_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct address address = address_named(endpoint.path);
	// The file takes the socket's mode, so it is never open to others.
	if (fd < 0 || fchmod(fd, 0600) < 0 || bind(fd, &address.any, address.size) < 0)
		return false;
	SCOPED_FD int path_fd = folder ? open(endpoint.path, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
	// With no descriptor left for a client, a trigger could only wait for its timeout.
	SCOPED_FD int spare = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (spare < 0 || listen(fd, BACKLOG) < 0 || (folder && path_fd < 0)) {
		if (folder)
			(void)unlink(endpoint.path);
		return false;
	}
	endpoint.socket_fd = fd_take(&fd);
	endpoint.path_fd = fd_take(&path_fd);
	atomic_store(&endpoint.owner, getpid());
	return true;
}

static bool file_is_ours(void)
{
	struct stat named, held;
	return endpoint.path_fd >= 0 && lstat(endpoint.path, &named) == 0 &&
	       fstat(endpoint.path_fd, &held) == 0 && named.st_dev == held.st_dev &&
	       named.st_ino == held.st_ino;
}

int pipe_socket(void)
{
	return atomic_load(&endpoint.owner) ? endpoint.socket_fd : -1;
}

void pipe_ensure(struct named_event *event)
{
	if (pipe_socket() >= 0 && (endpoint.path_fd < 0 || file_is_ours()))
		return;
	pipe_close(event);
	const char *folder;
	bool opened;
	size_t index = 0;
	do
		opened = pipe_open_in(folder = scratch_folder(index++));
	while (!opened && folder);
	atomic_store(&event->pipe_errno, opened ? 0 : errno);
	if (opened) {
		memcpy(event->pipe_path, endpoint.path, sizeof(endpoint.path));
		atomic_store(&event->pipe_fd, endpoint.path_fd);
	}
	atomic_fetch_add(&event->answers, 1);
	futex_wake(&event->answers);
	if (opened && folder)
		folder_sweep(folder);
}

void pipe_close(struct named_event *event)
{
	if (!atomic_exchange(&endpoint.owner, 0))
		return;
	atomic_store(&event->pipe_fd, -1);
	event->pipe_path[0] = '\0';
	if (file_is_ours())
		(void)unlink(endpoint.path);
	fd_release(&endpoint.socket_fd);
	fd_release(&endpoint.path_fd);
}

void pipe_unlink(void)
{
	if (atomic_load(&endpoint.owner) == getpid() && endpoint.path[0] == '/')
		(void)unlink(endpoint.path);
}

void pipe_forget(void)
{
	atomic_store(&endpoint.owner, 0);
}
