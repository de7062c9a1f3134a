// Reads requests from a socket and writes their replies.
#include "agent/server/connection.h"

#include "agent/server/access.h"
#include "common/clock.h"
#include "common/scope.h"

#include <string.h>
#include <sys/socket.h>

#define STALL_NS (5 * NS_PER_S)
// A client that is not admitted cannot make the process set aside more than this.
enum {
	STRANGER_MESSAGE_MAX = 8192
};

struct connection *connection_create(int fd)
{
	struct connection *connection = calloc(1, sizeof(*connection));
	if (!connection) {
		(void)close(fd);
		return NULL;
	}
	connection->fd = fd;
	connection->active_ns = clock_now_ns();
	client_init(&connection->client);
	return connection;
}

void connection_destroy(struct connection *connection)
{
	client_release(&connection->client);
	fd_release(&connection->fd);
	free(connection->message);
	free(connection);
}

uint64_t connection_deadline_ns(const struct connection *connection)
{
	bool midway =
		connection->phase == WRITING || (connection->phase == READING && connection->done);
	return midway ? connection->active_ns + STALL_NS : UINT64_MAX;
}

static void reply_begin(struct connection *connection)
{
	request_finish(&connection->client);
	free(connection->message);
	connection->message = NULL;
	connection->done = 0;
	connection->active_ns = clock_now_ns();
	connection->phase = WRITING;
}

// The next message cannot be found after this, so the connection ends.
static void reject(struct connection *connection, uint32_t result, const char *why)
{
	request_reject(&connection->client, result, why);
	connection->hang_up = true;
	reply_begin(connection);
}

static ssize_t receive(struct connection *connection, void *data, size_t size)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(REQUEST_FDS_MAX * sizeof(int))];
	} control;
	struct msghdr message = { .msg_iov = &(struct iovec){ data, size },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t got = recvmsg(connection->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	connection->client.fds_lost |= got > 0 && message.msg_flags & MSG_CTRUNC;
	const struct cmsghdr *rights = got > 0 ? CMSG_FIRSTHDR(&message) : NULL;
	if (!rights || rights->cmsg_level != SOL_SOCKET || rights->cmsg_type != SCM_RIGHTS)
		return got;
	struct client *client = &connection->client;
	for (size_t at = 0; at < rights->cmsg_len - CMSG_LEN(0); at += sizeof(int)) {
		int fd;
		memcpy(&fd, CMSG_DATA(rights) + at, sizeof(fd));
		if (client->fd_count < REQUEST_FDS_MAX)
			client->fds[client->fd_count++] = fd;
		else
			(void)close(fd);
	}
	return got;
}

static void header_accept(struct connection *connection, const struct admission *admission)
{
	const struct request_header *header = &connection->header;
	struct client *client = &connection->client;
	if (connection->generation != admission->generation)
		client->admitted = client->has_ticket = false;
	connection->generation = admission->generation;
	// Either process may have changed its privileges since the last request.
	bool harmless = header->type == REQUEST_GET_VERSION && client->admitted;
	if (!client->has_ticket && header->type != REQUEST_TICKET && !harmless)
		client->admitted = access_admits(connection->fd, admission->loaded);

	if (header->size < sizeof(*header) || header->size > MESSAGE_MAX)
		reject(connection, HR_MALFORMED, "the request's size is out of range");
	else if (!client->admitted && header->size > STRANGER_MESSAGE_MAX)
		reject(connection, HR_ACCESS_DENIED, "access is denied");
	else if (!(connection->message = malloc(header->size + 1)))
		reject(connection, HR_NO_RESOURCES, "the process is out of memory");
	else
		memcpy(connection->message, header, sizeof(*header));
}

// Returns false when it has to wait.
static bool read_step(struct connection *connection, const struct admission *admission)
{
	char *whole = connection->message ? connection->message : (char *)&connection->header;
	size_t size = connection->message ? connection->header.size : sizeof(connection->header);
	if (connection->done == size) {
		if (!connection->message)
			header_accept(connection, admission);
		else if (!request_begin(&connection->client, (void *)whole, admission->ticket))
			reply_begin(connection);
		else
			connection->phase =
				worker_submit(&connection->client.order.job) ? WORKING : CLOSED;
		return true;
	}
	ssize_t got = receive(connection, whole + connection->done, size - connection->done);
	if (got > 0) {
		connection->done += (size_t)got;
		connection->active_ns = clock_now_ns();
	} else if (got < 0 && errno == EAGAIN &&
		   clock_now_ns() < connection_deadline_ns(connection)) {
		return false;
	} else if (connection->done) {
		reject(connection, HR_MALFORMED, "the request was cut short");
	} else {
		connection->phase = CLOSED;
	}
	return true;
}

static void write_step(struct connection *connection)
{
	const struct client *client = &connection->client;
	ssize_t sent = send(connection->fd, client->reply + connection->done,
			    client->reply_size - connection->done, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (sent < 0) {
		if (errno != EAGAIN || clock_now_ns() >= connection_deadline_ns(connection))
			connection->phase = CLOSED;
		return;
	}
	connection->done += (size_t)sent;
	connection->active_ns = clock_now_ns();
	if (connection->done == client->reply_size) {
		connection->done = 0;
		connection->phase = connection->hang_up ? CLOSED : READING;
	}
}

// At most one request a call, so that a client that never pauses cannot starve the others.
void connection_advance(struct connection *connection, bool ready,
			const struct admission *admission)
{
	ready |= connection_deadline_ns(connection) <= clock_now_ns();
	while (ready && connection->phase == READING && read_step(connection, admission))
		;
	if (connection->phase == WORKING && atomic_load(&connection->client.order.job.done))
		reply_begin(connection);
	if (connection->phase == WRITING)
		write_step(connection);
}
