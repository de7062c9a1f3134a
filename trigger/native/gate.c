// An abstract socket, which leaves no file and is reached from any folder or root.
#include "trigger/native/gate.h"

#include "common/address.h"
#include "common/clock.h"
#include "common/protocol.h"
#include "common/scope.h"

#include <inttypes.h>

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
