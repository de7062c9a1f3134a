// Feeds arbitrary bytes to everything that reads what a .NET runtime sends.
#include "trigger/dotnet/ipc.h"
#include "trigger/dotnet/splice.h"

#include <sys/socket.h>

static bool discard(void *context, const void *data, size_t size, struct profattach_error *err)
{
	(void)context;
	(void)data;
	(void)size;
	(void)err;
	return true;
}

// A socket that gives the bytes, then the end of the stream.
static int socket_with(const uint8_t *data, size_t size)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
		abort();
	(void)send(ends[1], data, size, 0);
	(void)close(ends[1]);
	return ends[0];
}

static void read_reply(const uint8_t *data, size_t size, const struct operation *operation)
{
	struct profattach_error err;
	SCOPED_FD int fd = socket_with(data, size);
	SCOPED_REPLY struct ipc_reply reply = { 0 };
	if (!ipc_receive(fd, operation, &reply, &err))
		return;
	if (reply.refusal)
		(void)ipc_fail_refused(reply.refusal, "answer", &err);
	uint64_t session;
	(void)ipc_parse_session(&reply, &session, &err);
	char version[8];
	if (ipc_parse_version(&reply, version, sizeof(version), &err) &&
	    !memchr(version, '\0', sizeof(version)))
		abort();
}

// The bytes serve as all three traces, and the loads come in the middle of the main one.
static void read_traces(const uint8_t *data, size_t size)
{
	struct profattach_error err;
	SCOPED_BYTES struct bytes rundown = { 0 };
	bytes_append(&rundown, data, size);
	SCOPED_SPLICE struct splice *splice = splice_create((struct sink){ discard }, &rundown);
	struct sink trace = splice_trace_sink(splice), loads = splice_loads_sink(splice);
	if (size > 1 && trace.write(trace.context, data, size / 2, &err) &&
	    (!splice_has_begun(splice) || loads.write(loads.context, data, size, &err)))
		(void)trace.write(trace.context, data + size / 2, size - size / 2, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct operation operation = { .deadline_ns = UINT64_MAX, .cancel_fd = -1 };
	struct profattach_error err;
	read_reply(data, size, &operation);
	SCOPED_FD int fd = socket_with(data, size);
	(void)ipc_receive_greeting(fd, &operation, &err);
	read_traces(data, size);
	return 0;
}
