// Connects to a runtime's socket, or takes its call, and names what is in the way.
#include "trigger/dotnet/channel.h"

#include "common/address.h"
#include "common/clock.h"
#include "trigger/dotnet/runtime.h"
#include "trigger/process/checks.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#define RETRY_NS (5 * NS_PER_MS)

enum attempt {
	CONNECTED,
	NOT_YET,
	REFUSED, // With *err filled.
};

static const char restart[] = "restart the program: a runtime makes its socket only at start-up";

bool channel_explain(const struct channel *channel, struct profattach_error *err)
{
	if (err->cause == PROFATTACH_TIMED_OUT || process_has_ended(channel->process))
		(void)process_check_running(channel->process, err);
	return false;
}

// Going through /proc makes the address short, and the same in any namespace. Sets errno.
static int socket_connect(int file_fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	(void)snprintf(address.sun_path, sizeof(address.sun_path), "/proc/thread-self/fd/%d",
		       file_fd);
	SCOPED_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		return -1;
	return fd_take(&fd);
}

// The slow way, which also finds out what is wrong.
static enum attempt call_bound_socket(const struct process *process, int *fd_out,
				      struct profattach_error *err)
{
	if (!process_check_access(process, err) || !runtime_check_enabled(process, err))
		return REFUSED;
	// Looked at first: a runtime that has started will make no socket later.
	bool started = runtime_has_started(process);
	char path[PATH_MAX];
	if (!runtime_find_bound_socket(process, path)) {
		if (!started)
			return NOT_YET;
		runtime_temporary_folder(process, path);
		error_set(err, PROFATTACH_UNSUPPORTED, 0,
			  "restart it with a TMPDIR that is writable and under 60 characters",
			  "the .NET runtime in process %d made no diagnostic socket in '%s'",
			  process->pid, path);
		return REFUSED;
	}
	SCOPED_FD int file_fd = runtime_open_path(process, path);
	SCOPED_FD int fd = file_fd < 0 ? -1 : socket_connect(file_fd);
	if (fd >= 0 && socket_peer(fd).pid == process->pid) {
		*fd_out = fd_take(&fd);
		return CONNECTED;
	}
	// Its queue is full, or it is between bind and listen.
	if (fd < 0 && (errno == EAGAIN || (errno == ECONNREFUSED && !started)))
		return NOT_YET;
	if (fd >= 0 || errno == ECONNREFUSED)
		error_set(err, PROFATTACH_NOT_PERMITTED, 0, restart,
			  "'%s' is no longer the socket of process %d: something else has its name",
			  path, process->pid);
	else if (errno == ENOENT)
		error_set(err, PROFATTACH_FAILED, 0, restart,
			  "the diagnostic socket of process %d, '%s', was deleted", process->pid,
			  path);
	else
		error_set(err, errno == EACCES ? PROFATTACH_NOT_PERMITTED : PROFATTACH_FAILED,
			  errno, "run as the user who started the program, or as root",
			  "cannot connect to '%s' of process %d", path, process->pid);
	return REFUSED;
}

static enum attempt call(const struct process *process, int *fd_out, struct profattach_error *err)
{
	SCOPED_FD int file_fd = runtime_open_usual_socket(process);
	SCOPED_FD int fd = file_fd < 0 ? -1 : socket_connect(file_fd);
	if (fd < 0 || socket_peer(fd).pid != process->pid)
		return call_bound_socket(process, fd_out, err);
	*fd_out = fd_take(&fd);
	return CONNECTED;
}

static enum attempt take_call(const struct channel *channel, const struct operation *operation,
			      int *fd_out, struct profattach_error *err)
{
	SCOPED_FD int fd = accept4(channel->port_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (fd < 0 && errno != EAGAIN && errno != EINTR) {
		(void)fail_system(err, "take the runtime's call");
		return REFUSED;
	}
	if (fd < 0)
		return runtime_check_enabled(channel->process, err) ? NOT_YET : REFUSED;
	if (!ipc_receive_greeting(fd, operation, err))
		return err->os_errno == ECONNRESET ? NOT_YET : REFUSED;
	if (socket_peer(fd).pid != channel->process->pid) {
		// A child that inherited the port is waiting to be let go.
		(void)ipc_send(fd, IPC_RESUME_RUNTIME, NULL, operation, err);
		return NOT_YET;
	}
	*fd_out = fd_take(&fd);
	return CONNECTED;
}

static bool pause_briefly(const struct channel *channel, const struct operation *operation,
			  struct profattach_error *err)
{
	static const char awaited[] = "the .NET runtime to start and listen";
	if (channel->port_fd < 0)
		return operation_pause(operation, RETRY_NS, awaited, err);
	(void)poll(&(struct pollfd){ channel->port_fd, POLLIN }, 1, RETRY_NS / NS_PER_MS);
	return operation_check(operation, awaited, err);
}

bool channel_connect(const struct channel *channel, const struct operation *operation, int *fd_out,
		     struct profattach_error *err)
{
	const struct process *process = channel->process;
	for (;;) {
		// A stopped runtime would carry out the request long after we had given up on it.
		bool running = process_check_running(process, err);
		SCOPED_FD int fd = -1;
		enum attempt attempt = !running ? NOT_YET
				       : channel->port_fd < 0
					       ? call(process, &fd, err)
					       : take_call(channel, operation, &fd, err);
		// While the process lives, the peer's id cannot be another's.
		if (process_has_ended(process))
			return process_check_running(process, err);
		if (attempt == REFUSED)
			return false;
		if (attempt == CONNECTED) {
			*fd_out = fd_take(&fd);
			return true;
		}
		if (!(running ? pause_briefly(channel, operation, err)
			      : operation_pause(operation, RETRY_NS, "the process to run", err)))
			return channel_explain(channel, err);
	}
}

bool channel_call(const struct channel *channel, enum ipc_command command,
		  const struct bytes *payload, const struct operation *operation,
		  struct ipc_reply *reply_out, int *fd_out, struct profattach_error *err)
{
	SCOPED_FD int fd = -1;
	if (!channel_connect(channel, operation, &fd, err))
		return false;
	if (!ipc_send(fd, command, payload, operation, err) ||
	    !ipc_receive(fd, operation, reply_out, err))
		return channel_explain(channel, err);
	if (fd_out)
		*fd_out = fd_take(&fd);
	return true;
}
