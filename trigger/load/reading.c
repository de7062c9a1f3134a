// Asks a copy of a socket or terminal how many bytes a read of it waits for.
#include "trigger/load/reading.h"

#include "trigger/load/tracee.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>

enum {
	GROUPS_FILE_MAX = 1 << 16
};

// Copying a socket gives it the traffic class and priority of the copier's control groups.
static bool shares_network_groups(const struct process *process, pid_t tid)
{
	SCOPED_BYTES struct bytes theirs = { 0 };
	SCOPED_BYTES struct bytes ours = { 0 };
	if (!thread_read(process, tid, "cgroup", &theirs) ||
	    !bytes_append_file(&ours, AT_FDCWD, "/proc/self/cgroup", GROUPS_FILE_MAX))
		return false;
	for (const char *at = (char *)theirs.data; (at = strstr(at, "net_")); at++)
		if (!memmem(ours.data, ours.size, at, strcspn(at, "\n") + 1))
			return false;
	return true;
}

static int socket_minimum(int copy)
{
	int type = 0, least = 1;
	(void)getsockopt(copy, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) });
	(void)getsockopt(copy, SOL_SOCKET, SO_RCVLOWAT, &least, &(socklen_t){ sizeof(least) });
	return type == SOCK_STREAM ? least : 1;
}

static int terminal_minimum(int copy)
{
	struct termios terminal;
	// A pseudo-terminal's master, which alone has a number, shows its other end's settings.
	if (tcgetattr(copy, &terminal) < 0 || terminal.c_lflag & ICANON ||
	    terminal.c_cc[VMIN] <= 1 || ioctl(copy, TIOCGPTN, &(unsigned){ 0 }) == 0)
		return 1;
	return terminal.c_cc[VMIN];
}

int read_minimum(const struct process *process, pid_t tid, int number)
{
	char path[64];
	struct stat file;
	(void)snprintf(path, sizeof(path), "task/%d/fd/%d", tid, number);
	if (fstatat(process->dir_fd, path, &file, 0) < 0)
		return -1;
	bool is_socket = S_ISSOCK(file.st_mode);
	if (!is_socket && !S_ISCHR(file.st_mode))
		return 1;
	if (is_socket && !shares_network_groups(process, tid))
		return -1;
	SCOPED_FD int owner = (int)syscall(SYS_pidfd_open, process->pid, 0);
	SCOPED_FD int copy = (int)syscall(SYS_pidfd_getfd, owner, number, 0);
	if (copy < 0)
		return -1;
	return is_socket ? socket_minimum(copy) : terminal_minimum(copy);
}
