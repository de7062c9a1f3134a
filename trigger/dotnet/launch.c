// Holds a starting .NET runtime at a diagnostic port, and sees to it that nothing stays held.
#include "trigger/dotnet/launch.h"

#include "common/address.h"
#include "common/clock.h"
#include "trigger/base/orphan.h"
#include "trigger/dotnet/request.h"
#include "trigger/dotnet/runtime.h"
#include "trigger/dotnet/session.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#define SOCKET_NAME "/port"
#define KEEPER_WAIT_NS (60 * NS_PER_S)

struct dotnet_port {
	struct sockaddr_un address;
	char folder[sizeof(((struct sockaddr_un *)0)->sun_path) - sizeof(SOCKET_NAME)];
	char *earlier;	// The ports that the user had set, or "".
	char *variable; // Those, then ours.
	int listen_fd;
	int keeper_fd; // A byte tells the keeper that nothing waits; closing it, to take over.
	bool awaited;  // The program may still come to the port and wait.
};

static void port_remove(const struct dotnet_port *port)
{
	(void)unlink(port->address.sun_path);
	(void)rmdir(port->folder);
}

static bool port_listen_in(struct dotnet_port *port, const char *parent)
{
	// The variable has no way to quote its separators.
	if (!parent || *parent != '/' || strpbrk(parent, ",;") ||
	    (size_t)snprintf(port->folder, sizeof(port->folder), "%s/profattach-XXXXXX", parent) >=
		    sizeof(port->folder) ||
	    !mkdtemp(port->folder))
		return false;
	(void)snprintf(port->address.sun_path, sizeof(port->address.sun_path), "%s" SOCKET_NAME,
		       port->folder);
	SCOPED_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&port->address, sizeof(port->address)) < 0 ||
	    listen(fd, SOMAXCONN) < 0) {
		int failure = errno;
		port_remove(port);
		errno = failure;
		return false;
	}
	port->listen_fd = fd_take(&fd);
	return true;
}

// The C library's environment is the one that native code in the program passes on.
static bool erase_from_memory(const struct dotnet_port *port, const struct process *process)
{
	SCOPED_BYTES struct bytes environment = { 0 }, stat = { 0 };
	if (!process_read(process, "environ", &environment) ||
	    !process_read(process, "stat", &stat))
		return false;
	size_t size = strlen(port->variable),
	       kept = strlen(DOTNET_PORTS "=") + strlen(port->earlier);
	uint8_t *entry = memmem(environment.data, environment.size, port->variable, size + 1);
	if (!entry)
		return true;
	uint8_t *ours = memset(entry + kept, 0, size - kept);
	uint64_t start = process_stat_field(&stat, STAT_ENVIRONMENT_START);
	SCOPED_FD int memory = openat(process->live_fd, "mem", O_WRONLY | O_CLOEXEC);
	return start && memory >= 0 &&
	       pwrite(memory, ours, size - kept, (off_t)(start + (ours - environment.data))) > 0;
}

// Takes our port out of both of the program's environments, so that no child of its, of any user,
// namespace or lifetime, will wait there. Then lets it run.
static bool program_release(const struct dotnet_port *port, const struct channel *channel,
			    const struct operation *operation, struct profattach_error *err)
{
	SCOPED_BYTES struct bytes setting = { 0 };
	ipc_append_string(&setting, DOTNET_PORTS);
	ipc_append_string(&setting, port->earlier);
	SCOPED_REPLY struct ipc_reply reply = { 0 };
	if (!channel_call(channel, IPC_SET_VARIABLE, &setting, operation, &reply, NULL, err))
		return false;
	if (!erase_from_memory(port, channel->process) || reply.refusal)
		operation_notice(
			operation,
			"cannot take " DOTNET_PORTS " out of the program's environment: a .NET "
			"program that it starts may wait forever, unless that is unset for it");
	return channel_call(channel, IPC_RESUME_RUNTIME, NULL, operation, &reply, NULL, err);
}

static void keeper_release_caller(const struct dotnet_port *port)
{
	if (poll(&(struct pollfd){ port->listen_fd, POLLIN }, 1, KEEPER_WAIT_NS / NS_PER_MS) <= 0)
		return;
	// The runtime calls again when this call is dropped.
	SCOPED_FD int fd = accept4(port->listen_fd, NULL, NULL, SOCK_CLOEXEC);
	SCOPED_PROCESS struct process process = PROCESS_NONE;
	struct profattach_error err;
	if (!process_open(socket_peer(fd).pid, &process, &err))
		return;
	fd_release(&fd);
	// Only the program's end stops this wait: it may have been suspended for any length of
	// time.
	const struct operation endless = { .deadline_ns = UINT64_MAX, .cancel_fd = -1 };
	(void)program_release(port, &(struct channel){ &process, port->listen_fd }, &endless, &err);
}

static _Noreturn void keeper_run(struct dotnet_port *port, int control_fd)
{
	// Out of reach of what is sent to the caller's group, and holding none of its streams.
	(void)setsid();
	unsigned low = (unsigned)(control_fd < port->listen_fd ? control_fd : port->listen_fd);
	unsigned high = (unsigned)(control_fd + port->listen_fd) - low;
	if (low)
		(void)syscall(SYS_close_range, 0, low - 1, 0);
	(void)syscall(SYS_close_range, low + 1, high - 1, 0);
	(void)syscall(SYS_close_range, high + 1, UINT_MAX, 0);

	bool awaited = true;
	for (char byte; read(control_fd, &byte, 1) > 0;)
		awaited = false;
	if (awaited)
		keeper_release_caller(port);
	port_remove(port);
	_exit(0);
}

static bool keeper_start(struct dotnet_port *port)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	port->keeper_fd = ends[0];
	SCOPED_FD int control_fd = ends[1];
	sigset_t all, before;
	(void)sigfillset(&all);
	(void)pthread_sigmask(SIG_SETMASK, &all, &before);
	enum orphan_side side = orphan_fork();
	if (side == ORPHAN_ITSELF)
		keeper_run(port, control_fd);
	(void)pthread_sigmask(SIG_SETMASK, &before, NULL);
	return side == ORPHAN_CALLER;
}

bool dotnet_port_create(const struct record_options *options, const char *earlier,
			struct dotnet_port **port_out, struct profattach_error *err)
{
	if (!request_check(options, err))
		return false;
	SCOPED_DOTNET_PORT struct dotnet_port *port = malloc(sizeof(*port));
	if (!port)
		return fail_memory(err);
	*port = (struct dotnet_port){ .address.sun_family = AF_UNIX,
				      .listen_fd = -1,
				      .keeper_fd = -1 };
	if (!port_listen_in(port, getenv("TMPDIR")) && !port_listen_in(port, "/tmp") &&
	    !port_listen_in(port, "/dev/shm"))
		return fail(err, PROFATTACH_FAILED, errno, "set TMPDIR to a short, writable folder",
			    "cannot make a socket for the .NET runtime to call");
	port->earlier = strdup(earlier);
	char *variable;
	if (!port->earlier ||
	    asprintf(&variable, DOTNET_PORTS "=%s%s%s,connect,suspend", port->earlier,
		     *port->earlier ? ";" : "", port->address.sun_path) < 0)
		return fail_memory(err);
	port->variable = variable;
	if (!keeper_start(port))
		return fail_system(err, "start a process to watch over the launch");
	*port_out = port;
	port = NULL;
	return true;
}

const char *dotnet_port_variable(const struct dotnet_port *port)
{
	return port->variable;
}

void dotnet_port_expect(struct dotnet_port *port)
{
	port->awaited = true;
}

static void keeper_dismiss(struct dotnet_port *port)
{
	port->awaited = false;
	(void)send(port->keeper_fd, "", 1, MSG_NOSIGNAL);
}

bool dotnet_port_record(struct dotnet_port *port, const struct process *process,
			const struct record_options *options, struct sink sink,
			const struct operation *operation, struct record_result *result_out,
			struct profattach_error *err)
{
	const struct channel channel = { process, port->listen_fd };
	SCOPED_SESSION struct session session = SESSION_NONE;
	bool started = session_start(&channel, options, operation, &session, err);
	struct operation releasing = operation_for_cleanup(operation);
	if (started && program_release(port, &channel, &releasing, err)) {
		keeper_dismiss(port);
		return session_record(&session, options, sink, operation, result_out, err);
	}
	struct profattach_error unused;
	bool ended = process_has_ended(process);
	port->awaited = !ended && runtime_check_enabled(process, &unused);
	if (port->awaited)
		fd_release(&port->keeper_fd);
	return ended && fail(err, PROFATTACH_FAILED, 0, "see what the command itself printed",
			     "the command ended before it had started a .NET runtime");
}

void dotnet_port_destroy(struct dotnet_port *port)
{
	if (!port)
		return;
	if (port->listen_fd >= 0 && !port->awaited) {
		keeper_dismiss(port);
		port_remove(port);
	}
	fd_release(&port->keeper_fd);
	fd_release(&port->listen_fd);
	free(port->variable);
	free(port->earlier);
	free(port);
}
