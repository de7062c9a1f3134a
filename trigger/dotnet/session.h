// An EventPipe session: starts it, copies its trace, and stops it so that the trace is whole.
#pragma once

#include "trigger/dotnet/channel.h"
#include "trigger/target/target.h"

struct session {
	const struct channel *channel;
	int stream_fd;
	uint64_t id, start_ns;
	bool from_start; // No method was compiled before it began.
};

#define SESSION_NONE ((struct session){ .stream_fd = -1 })
#define SCOPED_SESSION SCOPED(session_release)

bool session_start(const struct channel *channel, const struct record_options *options,
		   const struct operation *operation, struct session *session_out,
		   struct profattach_error *err);

// Runs until the time is up, the operation is cancelled or the process ends.
bool session_record(struct session *session, const struct record_options *options, struct sink sink,
		    const struct operation *operation, struct record_result *result_out,
		    struct profattach_error *err);

// A runtime ends a session by itself once it finds the stream closed.
void session_release(struct session *session);
