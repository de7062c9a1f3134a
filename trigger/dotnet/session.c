// Runs a recording from its start to its clean end.
#include "trigger/dotnet/session.h"

#include "common/clock.h"
#include "trigger/dotnet/request.h"
#include "trigger/dotnet/runtime.h"
#include "trigger/dotnet/splice.h"
#include "trigger/nettrace/reader.h"

#include <poll.h>

#define PROGRESS_NS (100 * NS_PER_MS)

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
	stream_release(&session->trace);
	stream_release(&session->loads);
	bytes_release(&session->rundown);
}

static bool keep(void *context, const void *data, size_t size, struct profattach_error *err)
{
	struct bytes *kept = context;
	bytes_append(kept, data, size);
	return !kept->failed || fail_memory(err);
}

static bool rundown_fetch(const struct channel *channel, const struct operation *operation,
			  struct bytes *trace_out, struct profattach_error *err)
{
	SCOPED_BYTES struct bytes request = { 0 };
	request_build_rundown(&request);
	SCOPED_STREAM struct stream stream = { .fd = -1, .sink = { keep, trace_out } };
	return stream_open(&stream, channel, &request, operation, err) &&
	       stream_stop(&stream, operation, err) && (!stream.failed || fail_memory(err));
}

// A user's own setting for the runtime's provider brings the loads into the trace itself.
static bool loads_open(const struct channel *channel, const struct record_options *options,
		       const struct operation *operation, struct session *session,
		       struct profattach_error *err)
{
	SCOPED_BYTES struct bytes request = { 0 };
	request_build_loads(&request);
	return !request_samples(options) || request_names_runtime(options) ||
	       stream_open(&session->loads, channel, &request, operation, err);
}

// Names get sessions of their own, to stay out of the profile. In a running program they come
// before the samples: turning the runtime's provider on runs managed code on the server thread,
// ending a session puts an event in all others, and dotnet-trace would count either as lasting for
// the whole recording. In a starting one they come after, because an exit ends sessions in that
// order.
bool session_start(const struct channel *channel, const struct record_options *options,
		   const struct operation *operation, struct session *session,
		   struct profattach_error *err)
{
	if (!request_check(options, err))
		return false;
	bool samples = request_samples(options);
	bool midway = samples && channel->port_fd < 0 && runtime_has_started(channel->process);
	SCOPED_BYTES struct bytes request = { 0 };
	request_build(options, &request);
	if (midway && (!loads_open(channel, options, operation, session, err) ||
		       !rundown_fetch(channel, operation, &session->rundown, err)))
		return false;
	if (!stream_open(&session->trace, channel, &request, operation, err) ||
	    (!midway && !loads_open(channel, options, operation, session, err)))
		return false;
	session->start_ns = clock_now_ns();
	if (samples)
		operation_notice(operation,
				 ".NET samples every managed thread, running or waiting: "
				 "this is thread time, not CPU time");
	return true;
}

// Copies what comes before `until_ns`, or the first of it. False when the operation is cancelled.
static bool copy_next(struct session *session, const struct splice *splice, int cancel_fd,
		      uint64_t until_ns)
{
	uint64_t now_ns = clock_now_ns();
	struct timespec left = clock_timespec(until_ns > now_ns ? until_ns - now_ns : 0);
	bool takes_loads = splice_has_begun(splice);
	struct pollfd fds[] = { { cancel_fd, POLLIN },
				{ session->trace.fd, POLLIN },
				{ takes_loads ? session->loads.fd : -1, POLLIN } };
	(void)ppoll(fds, COUNT_OF(fds), &left, NULL);
	// A process that was killed has closed both streams, and all its names are wanted.
	(void)stream_copy(&session->trace);
	while (takes_loads && stream_copy(&session->loads) && session->trace.fd < 0)
		;
	return !fds[0].revents;
}

static void copy_until_ending(struct session *session, const struct splice *splice,
			      const struct record_options *options, int cancel_fd,
			      struct record_result *result)
{
	uint64_t end_ns =
		options->duration_ns ? session->start_ns + options->duration_ns : UINT64_MAX;
	for (uint64_t report_ns = 0;;) {
		uint64_t now_ns = clock_now_ns();
		result->totals.elapsed_ns = now_ns - session->start_ns;
		if (now_ns >= report_ns) {
			if (options->progress)
				options->progress(options->context, &result->totals);
			report_ns = now_ns + PROGRESS_NS;
		}
		if (session->trace.fd < 0 || session->trace.failed || session->loads.failed)
			result->ending = RECORD_TARGET_ENDED;
		else if (now_ns >= end_ns)
			result->ending = RECORD_TIME_UP;
		else if (!copy_next(session, splice, cancel_fd,
				    report_ns < end_ns ? report_ns : end_ns))
			result->ending = RECORD_STOPPED;
		else
			continue;
		return;
	}
}

bool session_record(struct session *session, const struct record_options *options, struct sink sink,
		    const struct operation *operation, struct record_result *result_out,
		    struct profattach_error *err)
{
	struct record_result result = { .totals.processes = 1 };
	SCOPED_TRACE_READER struct trace_reader *reader =
		trace_reader_create("the recording", (struct trace_consumer){ 0 });
	struct tally tally = { sink, reader, &result.totals };
	SCOPED_SPLICE struct splice *splice =
		splice_create((struct sink){ tally_write, &tally }, &session->rundown);
	if (!reader || !splice)
		return fail_memory(err);
	session->trace.sink = splice_trace_sink(splice);
	session->loads.sink = splice_loads_sink(splice);
	copy_until_ending(session, splice, options, operation->cancel_fd, &result);

	struct operation cleanup = operation_for_cleanup(operation);
	struct profattach_error ignored;
	bool stopped = stream_stop(&session->trace, &cleanup, err);
	// If this cannot be stopped it ends by itself, as the trace's end gives it an event to
	// write.
	if (stopped)
		(void)stream_stop(&session->loads, &cleanup, &ignored);
	(void)trace_reader_finish(reader, &ignored);
	tally_update(&tally);
	*result_out = result;
	const struct stream *failed = session->trace.failed ? &session->trace : &session->loads;
	if (failed->failed)
		*err = failed->failure;
	return stopped && !failed->failed;
}
