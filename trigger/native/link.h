// A connection to an agent, on which the versions have been agreed.
#pragma once

#include "trigger/native/event.h"

struct link {
	const struct process *process;
	const struct operation *operation;
	int fd; // -1 when the process has no agent.
	struct event event;
	struct version_reply versions;
};

// What to do about a process in which no agent listens.
enum link_absence {
	LINK_OPTIONAL,
	LINK_REQUIRED,
	LINK_LOAD
};

// Connects and runs `use`. The agent's threads restart when the program changes its privileges,
// which drops requests unanswered; `use` then runs again on a new connection.
bool link_use(const struct process *process, enum link_absence absence,
	      const struct operation *operation,
	      bool (*use)(struct link *link, void *context, struct profattach_error *err),
	      void *context, struct profattach_error *err);

// Sends a request and takes its reply, whose text is appended to `text_out` unless that is NULL.
// A refusal becomes an error in the agent's own words.
bool link_request(struct link *link, const struct request_header *request, const int *fds,
		  size_t fd_count, struct bytes *text_out, struct profattach_error *err);

// What is left of the caller's time, less enough for the answer to come back.
uint32_t link_timeout_ms(const struct link *link);
