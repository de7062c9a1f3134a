// Starts, copies and stops an EventPipe session.
#include "trigger/dotnet/stream.h"

#include "common/clock.h"
#include "trigger/dotnet/runtime.h"

#include <poll.h>
#include <sys/socket.h>

enum {
	READ_SIZE = 64 << 10,
	LOOK_MS = 50, // Between looks at the deadline and the process.
};

void stream_release(struct stream *stream)
{
	fd_release(&stream->fd);
}

bool stream_open(struct stream *stream, const struct channel *channel, const struct bytes *request,
		 const struct operation *operation, struct profattach_error *err)
{
	SCOPED_REPLY struct ipc_reply reply = { 0 };
	SCOPED_FD int fd = -1;
	struct operation opening = operation_restart(operation);
	if (!channel_call(channel, IPC_COLLECT_TRACING_2, request, &opening, &reply, &fd, err))
		return false;
	if (reply.refusal)
		return ipc_fail_refused(reply.refusal, "start a recording", err);
	stream->channel = channel;
	stream->fd = fd_take(&fd);
	return ipc_parse_session(&reply, &stream->id, err);
}

bool stream_copy(struct stream *stream)
{
	if (stream->fd < 0)
		return false;
	// Looked at first: what it wrote before it ended is still to be read.
	bool gone = process_has_ended(stream->channel->process);
	uint8_t data[READ_SIZE];
	ssize_t got = recv(stream->fd, data, sizeof(data), MSG_DONTWAIT);
	if (got <= 0) {
		if (got == 0 || gone || (errno != EAGAIN && errno != EINTR))
			stream_release(stream);
		return false;
	}
	struct sink sink = stream->sink;
	if (sink.write && !stream->failed)
		stream->failed = !sink.write(sink.context, data, (size_t)got, &stream->failure);
	return true;
}

// The runtime replies only after it has written the whole trace, so the stream is read meanwhile,
// and its end is the answer. The timeout bounds the time in which the runtime does nothing.
bool stream_stop(struct stream *stream, const struct operation *operation,
		 struct profattach_error *err)
{
	if (stream->fd < 0)
		return true;
	const struct channel *channel = stream->channel;
	struct operation waiting = operation_restart(operation);
	SCOPED_BYTES struct bytes request = { 0 };
	BYTES_APPEND(&request, uint64_t, stream->id);
	SCOPED_FD int fd = -1;
	struct profattach_error unsent;
	bool sent = channel_connect(channel, &waiting, &fd, &unsent) &&
		    ipc_send(fd, IPC_STOP_TRACING, &request, &waiting, &unsent);
	// A runtime that is exiting has closed its socket, and ends the trace by itself.
	uint64_t ticks = runtime_server_ticks(channel->process);
	for (bool busy; (busy = stream_copy(stream)) || stream->fd >= 0;) {
		if (!busy && clock_now_ns() >= waiting.deadline_ns) {
			// A rundown is silent until it is complete.
			uint64_t ticks_before = ticks;
			ticks = runtime_server_ticks(channel->process);
			busy = ticks != ticks_before;
		}
		if (busy && (sent || process_has_ended(channel->process)))
			waiting = operation_restart(operation);
		if (!operation_check(&waiting, "the .NET runtime to end the recording", err)) {
			if (!sent)
				*err = unsent;
			return channel_explain(channel, err);
		}
		struct pollfd fds[] = { { stream->fd, POLLIN }, { waiting.cancel_fd, POLLIN } };
		(void)poll(fds, COUNT_OF(fds), LOOK_MS);
	}
	return true;
}
