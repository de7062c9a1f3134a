// One EventPipe session: starts it, copies its trace, and stops it so that the trace is whole.
#pragma once

#include "trigger/base/sink.h"
#include "trigger/dotnet/channel.h"

struct stream {
	const struct channel *channel;
	int fd; // -1 before the session and after it.
	uint64_t id;
	struct sink sink;
	// Once the sink has failed the rest is thrown away, so that the runtime can still finish.
	bool failed;
	struct profattach_error failure;
};

#define STREAM_NONE ((struct stream){ .fd = -1 })
#define SCOPED_STREAM SCOPED(stream_release)

// `request` is from request.h. Set the sink before anything is copied; with none, all is thrown
// away.
bool stream_open(struct stream *stream, const struct channel *channel, const struct bytes *request,
		 const struct operation *operation, struct profattach_error *err);

// Copies one read's worth without waiting. False when nothing was there.
bool stream_copy(struct stream *stream);

// Copies the rest. True at once for a session that has ended, and whatever the sink did.
bool stream_stop(struct stream *stream, const struct operation *operation,
		 struct profattach_error *err);

// A runtime ends a session by itself once it finds the stream closed.
void stream_release(struct stream *stream);
