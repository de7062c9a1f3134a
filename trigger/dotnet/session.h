// A recording of a .NET process: the session that the user asked for, and those that name methods.
#pragma once

#include "trigger/dotnet/stream.h"
#include "trigger/target/target.h"

struct session {
	struct stream trace, loads;
	struct bytes rundown; // Names the methods that were compiled before it began.
	uint64_t start_ns;
};

#define SESSION_NONE ((struct session){ STREAM_NONE, STREAM_NONE })
#define SCOPED_SESSION SCOPED(session_release)

// Fills a SESSION_NONE, which must be released even when this fails.
bool session_start(const struct channel *channel, const struct record_options *options,
		   const struct operation *operation, struct session *session,
		   struct profattach_error *err);

// Runs until the time is up, the operation is cancelled or the process ends.
bool session_record(struct session *session, const struct record_options *options, struct sink sink,
		    const struct operation *operation, struct record_result *result_out,
		    struct profattach_error *err);

void session_release(struct session *session);
