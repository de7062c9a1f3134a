// Finds an agent's named event, and through it the pipe.
#pragma once

#include "common/protocol.h"
#include "trigger/base/operation.h"
#include "trigger/process/process.h"

#include <limits.h>

struct event {
	pid_t listener;		  // The thread that sleeps on it.
	struct named_event *page; // Shared with the target, so nothing in it is trusted.
	char name[NAME_MAX];
};

// Looks for it without waking anything. False when no agent listens.
bool event_find(const struct process *process, struct event *event_out);

// Maps an event that was found. False when it has gone, or is not ready yet.
bool event_map(const struct process *process, struct event *event);
void event_release(struct event *event);

// Connects to the pipe, signalling the event if that is closed. Sets *fd_out to -1, and still
// succeeds, when the pipe is not there yet.
bool event_connect(const struct process *process, const struct event *event, int *fd_out,
		   struct profattach_error *err);

// Leaves *ticket_out alone when the kernel does not let the caller read it.
void event_ticket(const struct process *process, const struct event *event,
		  uint8_t ticket_out[TICKET_SIZE]);

// The pipe's path as the caller can use it.
void event_pipe_path(const struct process *process, const struct event *event,
		     char path_out[NAME_MAX]);
