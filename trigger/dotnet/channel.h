// Gets connections to one .NET runtime, and makes sure that it is that runtime at the other end.
#pragma once

#include "trigger/dotnet/ipc.h"
#include "trigger/process/process.h"

struct channel {
	const struct process *process;
	int port_fd; // A listening socket that the runtime calls, or -1 to call the runtime's own.
};

// Waits for a runtime that is starting or stopped. The connection is non-blocking.
bool channel_connect(const struct channel *channel, const struct operation *operation, int *fd_out,
		     struct profattach_error *err);

// One request and its reply. `fd_out` is NULL, or gets the connection for what follows the reply.
bool channel_call(const struct channel *channel, enum ipc_command command,
		  const struct bytes *payload, const struct operation *operation,
		  struct ipc_reply *reply_out, int *fd_out, struct profattach_error *err);

// Makes a failed exchange say that the process has ended or is stopped, if so. Always false.
bool channel_explain(const struct channel *channel, struct profattach_error *err);
