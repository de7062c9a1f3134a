// An abstract socket, which leaves no file and is reached from any folder or root.
#include "trigger/native/gate.h"

#include "common/address.h"
#include "common/clock.h"
#include "common/protocol.h"
#include "common/scope.h"

#include <inttypes.h>
#include <poll.h>

bool gate_open(struct gate *gate, uint64_t patience_ns, struct profattach_error *err)
{
	char name[48];
	(void)snprintf(name, sizeof(name), "@profattach-%08x%08x", arc4random(), arc4random());
	SCOPED_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct address address = address_named(name);
	if (fd < 0 || bind(fd, &address.any, address.size) < 0 || listen(fd, SOMAXCONN) < 0)
		return fail_system(err, "open a socket for the program's agent");
	gate->fd = fd_take(&fd);
	(void)snprintf(gate->variable, sizeof(gate->variable), LAUNCHER_VARIABLE "=%s:%" PRIu64,
		       name + 1, patience_ns / NS_PER_MS);
	return true;
}

void gate_close(struct gate *gate)
{
	fd_release(&gate->fd);
}

int gate_accept(const struct gate *gate, pid_t *pid_out)
{
	int fd = accept4(gate->fd, NULL, NULL, SOCK_CLOEXEC);
	if (fd >= 0)
		*pid_out = socket_peer(fd).pid;
	return fd;
}

void gate_release(int *held)
{
	if (*held >= 0)
		(void)shutdown(*held, SHUT_RDWR);
	fd_release(held);
}

bool gate_await(struct gate *gate, const struct process *process, const struct operation *operation,
		int *held_out, struct profattach_error *err)
{
	for (pid_t pid = 0; operation_check(operation, "the agent to start in the program", err);) {
		struct pollfd events[] = { { process->pidfd, POLLIN },
					   { gate->fd, POLLIN },
					   { operation->cancel_fd, POLLIN } };
		(void)poll(events, COUNT_OF(events), 100);
		if (events[0].revents)
			return fail(err, PROFATTACH_UNSUPPORTED, 0, GATE_REMEDY,
				    "the program ended before its agent started");
		SCOPED_FD int held = events[1].revents ? gate_accept(gate, &pid) : -1;
		if (held >= 0 && pid == process->pid) {
			*held_out = fd_take(&held);
			gate_close(gate);
			return true;
		}
	}
	if (err->cause == PROFATTACH_TIMED_OUT)
		err->remedy = GATE_REMEDY;
	return false;
}
