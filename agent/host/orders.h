// What the listener can ask of the host thread: recordings, and the profilers in and beside them.
#pragma once

#include "agent/host/library.h"
#include "agent/host/worker.h"
#include "common/recording.h"

// A request on its way through the host thread. What it points to lasts until the job is done.
struct order {
	struct job job;
	struct outcome outcome;
	FILE *reply; // The text of a successful answer, where there is one.
	bool begun;

	struct library_copy copy;
	const struct attach_request *attach;
	const char *name;
	const struct record_request *record;
	uint32_t recording; // A recording's number, or 0.
};

// The job functions, for order->job.run.
bool order_attach(struct job *job, bool last_try);
bool order_detach(struct job *job, bool last_try);
bool order_record(struct job *job, bool last_try);

// For the listener thread: maps a recording and sets order->recording, for order_record to start.
bool order_open_recording(struct order *order, int buffers_fd, int lease_fd);
