// Starts, copies and stops EventPipe sessions.
#include "trigger/dotnet/session.h"

#include "common/clock.h"
#include "trigger/dotnet/request.h"
#include "trigger/dotnet/runtime.h"
#include "trigger/dotnet/snapshot.h"

#include <poll.h>
#include <sys/socket.h>

#define PROGRESS_NS (100 * NS_PER_MS)

enum {
	READ_SIZE = 64 << 10
};

// Where a stream goes. After the sink has failed the rest is thrown away, so that the runtime can
// still finish.
struct copy {
	struct sink sink;
	bool ended, failed;
	struct profattach_error failure;
};

// Passes a trace on, and counts what is in it.
struct tally {
	struct sink sink;
	struct trace_reader *reader;
	struct record_progress *totals;
};

static void tally_update(const struct tally *tally)
{
	const struct trace_info *info = trace_reader_info(tally->reader);
	tally->totals->events = info->events;
	tally->totals->dropped = info->dropped;
}

static bool tally_write(void *context, const void *data, size_t size, struct profattach_error *err)
{
	const struct tally *tally = context;
	// A trace that we cannot count is still kept: another reader may make sense of it.
	(void)trace_reader_feed(tally->reader, data, size, err);
	tally_update(tally);
	tally->totals->bytes += size;
	return tally->sink.write(tally->sink.context, data, size, err);
}

void session_release(struct session *session)
{
	fd_release(&session->stream_fd);
}

static bool open_stream(const struct channel *channel, const struct bytes *payload,
			const struct operation *operation, struct session *session_out,
			struct profattach_error *err)
{
	SCOPED_SESSION struct session session = { channel, -1 };
	SCOPED_REPLY struct ipc_reply reply = { 0 };
	if (!channel_call(channel, IPC_COLLECT_TRACING_2, payload, operation, &reply,
			  &session.stream_fd, err))
		return false;
	if (reply.refusal)
		return ipc_fail_refused(reply.refusal, "start a recording", err);
	if (!ipc_parse_session(&reply, &session.id, err))
		return false;
	session.start_ns = clock_now_ns();
	*session_out = session;
	session = SESSION_NONE;
	return true;
}

bool session_start(const struct channel *channel, const struct record_options *options,
		   const struct operation *operation, struct session *session_out,
		   struct profattach_error *err)
{
	if (!request_check(options, err))
		return false;
	SCOPED_BYTES struct bytes payload = { 0 };
	request_build(options, &payload);
	if (!open_stream(channel, &payload, operation, session_out, err))
		return false;
	session_out->from_start = !runtime_has_started(channel->process);
	if (request_samples(options))
		operation_notice(operation,
				 ".NET samples every managed thread, running or waiting: "
				 "this is thread time, not CPU time");
	return true;
}

// Copies one read's worth. False when nothing was there.
static bool copy_some(const struct session *session, struct copy *copy)
{
	// Looked at first: what it wrote before it ended is still to be read.
	bool gone = process_has_ended(session->channel->process);
	uint8_t data[READ_SIZE];
	ssize_t got = recv(session->stream_fd, data, sizeof(data), MSG_DONTWAIT);
	if (got <= 0) {
		copy->ended = got == 0 || gone || (errno != EAGAIN && errno != EINTR);
		return false;
	}
	if (!copy->failed)
		copy->failed =
			!copy->sink.write(copy->sink.context, data, (size_t)got, &copy->failure);
	return true;
}

// Waits for the stream, the end of the process or `until_ns`. True when `cancel_fd` is readable.
static bool wait_for_stream(const struct session *session, int cancel_fd, uint64_t until_ns)
{
	uint64_t now_ns = clock_now_ns();
	struct timespec left = clock_timespec(until_ns > now_ns ? until_ns - now_ns : 0);
	struct pollfd fds[] = { { cancel_fd, POLLIN },
				{ session->stream_fd, POLLIN },
				{ session->channel->process->pidfd, POLLIN } };
	return ppoll(fds, COUNT_OF(fds), &left, NULL) > 0 && fds[0].revents;
}

// The runtime replies only after it has written the whole trace, so the stream is read meanwhile,
// and its end is the answer. The timeout bounds the time in which the runtime does nothing.
static bool stop(const struct session *session, const struct operation *operation,
		 struct copy *copy, struct profattach_error *err)
{
	const struct channel *channel = session->channel;
	struct operation waiting = operation_restart(operation);
	SCOPED_BYTES struct bytes payload = { 0 };
	BYTES_APPEND(&payload, uint64_t, session->id);
	SCOPED_FD int fd = -1;
	struct profattach_error unsent;
	// A runtime that is exiting has closed its socket, and ends the trace by itself.
	bool sent = channel_connect(channel, &waiting, &fd, &unsent) &&
		    ipc_send(fd, IPC_STOP_TRACING, &payload, &waiting, &unsent);
	uint64_t ticks = runtime_server_ticks(channel->process);
	while (!copy->ended) {
		bool busy = copy_some(session, copy);
		if (copy->ended)
			break;
		if (sent && !busy && clock_now_ns() >= waiting.deadline_ns) {
			// A rundown is silent until it is complete.
			uint64_t ticks_before = ticks;
			ticks = runtime_server_ticks(channel->process);
			busy = ticks != ticks_before;
		}
		if (sent && busy)
			waiting = operation_restart(operation);
		if (!operation_check(&waiting, "the .NET runtime to end the recording", err)) {
			if (!sent)
				*err = unsent;
			return channel_explain(channel, err);
		}
		(void)wait_for_stream(session, waiting.cancel_fd, waiting.deadline_ns);
	}
	return true;
}

static bool run_rundown(const struct channel *channel, const struct operation *operation,
			struct writer4 *writer, struct profattach_error *err)
{
	struct snapshot snapshot = { writer };
	SCOPED_TRACE_READER struct trace_reader *reader =
		trace_reader_create("the runtime's rundown", snapshot_consumer(&snapshot));
	if (!reader)
		return fail_memory(err);
	struct copy copy = { .sink = trace_reader_sink(reader) };
	SCOPED_BYTES struct bytes payload = { 0 };
	request_build_rundown(&payload);
	SCOPED_SESSION struct session session = SESSION_NONE;
	return open_stream(channel, &payload, operation, &session, err) &&
	       stop(&session, operation, &copy, err) && trace_reader_finish(reader, err);
}

// Copies the stream's header, and puts after it the names of the methods that are already compiled.
// The session is running by now, so that no method falls between the two.
static void copy_header_and_names(const struct session *session, const struct operation *operation,
				  struct copy *copy)
{
	// Not to be cancelled: a session that has no events would never notice that we had left.
	struct operation whole = operation_for_cleanup(operation);
	uint8_t header[WRITER4_HEADER_SIZE];
	copy->failed =
		!(operation_receive(&whole, session->stream_fd, header, sizeof(header),
				    &copy->failure) ||
		  channel_explain(session->channel, &copy->failure)) ||
		!copy->sink.write(copy->sink.context, header, sizeof(header), &copy->failure);
	SCOPED_WRITER4 struct writer4 *writer =
		copy->failed ? NULL : writer4_create_insert(copy->sink, header);
	if (!writer)
		return;
	struct profattach_error reason;
	if (!run_rundown(session->channel, &whole, writer, &reason))
		operation_notice(operation,
				 "methods will have names only if the recording ends cleanly: %s",
				 reason.what);
	copy->failed = !writer4_finish(writer, &copy->failure);
}

bool session_record(struct session *session, const struct record_options *options, struct sink sink,
		    const struct operation *operation, struct record_result *result_out,
		    struct profattach_error *err)
{
	struct record_result result = { .totals.processes = 1, .ending = RECORD_TARGET_ENDED };
	SCOPED_TRACE_READER struct trace_reader *reader =
		trace_reader_create("the recording", (struct trace_consumer){ 0 });
	if (!reader)
		return fail_memory(err);
	struct tally tally = { sink, reader, &result.totals };
	struct copy copy = { .sink = { tally_write, &tally } };
	if (request_samples(options) && !session->from_start)
		copy_header_and_names(session, operation, &copy);
	uint64_t end_ns =
		options->duration_ns ? session->start_ns + options->duration_ns : UINT64_MAX;
	for (uint64_t report_ns = 0; !copy.ended && !copy.failed;) {
		uint64_t now_ns = clock_now_ns();
		result.totals.elapsed_ns = now_ns - session->start_ns;
		if (now_ns >= report_ns) {
			if (options->progress)
				options->progress(options->context, &result.totals);
			report_ns = now_ns + PROGRESS_NS;
		}
		if (now_ns >= end_ns) {
			result.ending = RECORD_TIME_UP;
			break;
		}
		if (wait_for_stream(session, operation->cancel_fd,
				    report_ns < end_ns ? report_ns : end_ns)) {
			result.ending = RECORD_STOPPED;
			break;
		}
		(void)copy_some(session, &copy);
	}
	result.totals.elapsed_ns = clock_now_ns() - session->start_ns;
	struct operation cleanup = operation_for_cleanup(operation);
	bool stopped = copy.ended || stop(session, &cleanup, &copy, err);
	if (copy.failed)
		*err = copy.failure;
	struct profattach_error uncounted;
	(void)trace_reader_finish(reader, &uncounted);
	tally_update(&tally);
	*result_out = result;
	return stopped && !copy.failed;
}
