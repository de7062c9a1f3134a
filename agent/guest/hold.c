// Holds a new process until its launcher has attached to it.
#include "agent/guest/hold.h"

#include "common/address.h"
#include "common/clock.h"
#include "common/protocol.h"
#include "common/scope.h"

#include <poll.h>

static char launcher[64];
static uint64_t patience_ns;

void hold_init(void)
{
	const char *value = getenv(LAUNCHER_VARIABLE);
	const char *colon = value ? strchr(value, ':') : NULL;
	if (!colon)
		return;
	(void)snprintf(launcher, sizeof(launcher), "@%.*s", (int)(colon - value), value);
	patience_ns = strtoull(colon + 1, NULL, 10) * NS_PER_MS;
}

void hold_for_launcher(void)
{
	if (!launcher[0])
		return;
	SCOPED_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct address address = address_named(launcher);
	if (fd < 0 || connect(fd, &address.any, address.size) < 0)
		return;
	// Anybody can take the name once the launcher has gone.
	uid_t owner = socket_peer(fd).uid;
	if (owner != 0 && owner != geteuid())
		return;
	uint64_t deadline_ns = clock_now_ns() + patience_ns;
	for (uint64_t now_ns; (now_ns = clock_now_ns()) < deadline_ns;) {
		struct timespec left = clock_timespec(deadline_ns - now_ns);
		if (ppoll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, &left, NULL) >= 0 ||
		    errno != EINTR)
			return;
	}
}
