// Waits, sends and receives within an operation's deadline.
#include "trigger/base/operation.h"

#include "common/clock.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

// Most replies come sooner than a sleeping processor wakes, so it is kept awake for this long.
#define REPLY_SPIN_NS (40 * NS_PER_US)

enum {
	SENT_FDS_MAX = 4
};

struct operation operation_restart(const struct operation *operation)
{
	struct operation restarted = *operation;
	restarted.deadline_ns = clock_now_ns() + operation->timeout_ns;
	return restarted;
}

struct operation operation_for_cleanup(const struct operation *operation)
{
	struct operation cleanup = operation_restart(operation);
	cleanup.cancel_fd = -1;
	return cleanup;
}

// Polls until `until_ns` or the deadline, whichever is first.
static bool poll_once(const struct operation *operation, struct pollfd *wanted, uint64_t until_ns,
		      const char *awaited, struct profattach_error *err)
{
	uint64_t now_ns = clock_now_ns();
	if (until_ns > operation->deadline_ns)
		until_ns = operation->deadline_ns;
	struct timespec left = clock_timespec(until_ns > now_ns ? until_ns - now_ns : 0);
	struct pollfd fds[] = { *wanted, { .fd = operation->cancel_fd, .events = POLLIN } };
	if (ppoll(fds, 2, &left, NULL) < 0 && errno != EINTR)
		return fail_system(err, "wait");
	if (fds[1].revents)
		return fail(err, PROFATTACH_FAILED, ECANCELED, "run it again when you are ready",
			    "stopped waiting for %s", awaited);
	wanted->revents = fds[0].revents;
	if (!wanted->revents && clock_now_ns() >= operation->deadline_ns)
		return fail(err, PROFATTACH_TIMED_OUT, 0,
			    "try a longer --timeout; 'profattach doctor PID' looks for the cause",
			    "timed out after %g s waiting for %s",
			    (double)operation->timeout_ns / NS_PER_S, awaited);
	return true;
}

bool operation_check(const struct operation *operation, const char *awaited,
		     struct profattach_error *err)
{
	return poll_once(operation, &(struct pollfd){ .fd = -1 }, 0, awaited, err);
}

bool operation_pause(const struct operation *operation, uint64_t pause_ns, const char *awaited,
		     struct profattach_error *err)
{
	return poll_once(operation, &(struct pollfd){ .fd = -1 }, clock_now_ns() + pause_ns,
			 awaited, err);
}

bool operation_wait(const struct operation *operation, int fd, short events, const char *awaited,
		    struct profattach_error *err)
{
	struct pollfd wanted = { .fd = fd, .events = events };
	while (!wanted.revents)
		if (!poll_once(operation, &wanted, UINT64_MAX, awaited, err))
			return false;
	return true;
}

static bool fail_hung_up(struct profattach_error *err)
{
	return fail(err, PROFATTACH_FAILED, ECONNRESET,
		    "check that the process is still running, and try again",
		    "the process closed the connection");
}

bool operation_send(const struct operation *operation, int fd, const void *data, size_t size,
		    const int *fds, size_t fd_count, struct profattach_error *err)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(SENT_FDS_MAX * sizeof(int))];
	} control = { 0 };
	struct iovec rest = { (void *)data, size };
	struct msghdr message = { .msg_iov = &rest, .msg_iovlen = 1 };
	assert(fd_count <= SENT_FDS_MAX);
	if (fd_count) {
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
		memcpy(CMSG_DATA(&control.header), fds, fd_count * sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
	}
	while (rest.iov_len) {
		ssize_t sent = sendmsg(fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
		if (sent >= 0) {
			rest.iov_base = (char *)rest.iov_base + sent;
			rest.iov_len -= (size_t)sent;
			message.msg_controllen = 0;
		} else if (errno == EPIPE || errno == ECONNRESET) {
			return fail_hung_up(err);
		} else if (errno != EAGAIN && errno != EINTR) {
			return fail_system(err, "send the request");
		} else if (!operation_wait(operation, fd, POLLOUT, "the process to listen", err)) {
			return false;
		}
	}
	return true;
}

bool operation_receive(const struct operation *operation, int fd, void *data, size_t size,
		       struct profattach_error *err)
{
	uint64_t sleep_from_ns = clock_now_ns() + REPLY_SPIN_NS;
	for (size_t done = 0; done < size;) {
		ssize_t got = recv(fd, (char *)data + done, size - done, MSG_DONTWAIT);
		if (got > 0)
			done += (size_t)got;
		else if (got == 0 || (errno != EAGAIN && errno != EINTR))
			return fail_hung_up(err);
		else if (clock_now_ns() >= sleep_from_ns &&
			 !operation_wait(operation, fd, POLLIN, "the process to answer", err))
			return false;
	}
	return true;
}

void operation_notice(const struct operation *operation, const char *format, ...)
{
	if (!operation->notice)
		return;
	char text[2048];
	va_list arguments;
	va_start(arguments, format);
	(void)vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	operation->notice(operation->context, text);
}
