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
bool host_attach(struct job *job, bool last_try);
bool host_detach(struct job *job, bool last_try);
bool host_record(struct job *job, bool last_try);

// For the listener thread: maps a recording and sets order->recording, for host_record to start.
bool host_recording_open(struct order *order, int buffers_fd, int lease_fd);

// The host thread's life.
void host_run(void);

// The rest is for any other thread.

// Detaches everything, and waits a little for that.
void host_clear(void);

// The same on the calling thread, once the host thread has ended and cannot come back.
void host_abandon(void);

// For the agent's destructor. A profiler that was loaded before main has its exit handler behind
// the one that runs libraries' destructors.
void host_exit(void);

bool host_is_idle(void);

// The lines of the status reply.
void host_describe(FILE *out);

void host_forget(void);
