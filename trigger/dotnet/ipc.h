// The messages of .NET's diagnostic protocol. Each connection carries one request and its reply.
#pragma once

#include "trigger/base/bytes.h"
#include "trigger/base/operation.h"

enum {
	IPC_HEADER_SIZE = 20,
	IPC_MESSAGE_MAX = UINT16_MAX, // With its header.
};

// The command set, then the command.
enum ipc_command {
	IPC_STOP_TRACING = 0x0201,
	IPC_COLLECT_TRACING_2 = 0x0203,
	IPC_ATTACH_PROFILER = 0x0301,
	IPC_RESUME_RUNTIME = 0x0401,
	IPC_SET_VARIABLE = 0x0403,
	IPC_PROCESS_INFO_2 = 0x0404,
};

#define IPC_UNKNOWN_COMMAND 0x80131385U

struct ipc_reply {
	uint32_t refusal; // An HRESULT, or 0 when the runtime did as asked.
	struct bytes payload;
};

#define SCOPED_REPLY SCOPED(ipc_reply_release)

void ipc_reply_release(struct ipc_reply *reply);

// Appends a counted UTF-16 string. NULL and "" are both the absent string.
void ipc_append_string(struct bytes *payload, const char *text);

// `payload` may be NULL.
bool ipc_send(int fd, enum ipc_command command, const struct bytes *payload,
	      const struct operation *operation, struct profattach_error *err);

// Takes no byte beyond the reply, as a trace may follow it. A refusal is a reply like any other.
bool ipc_receive(int fd, const struct operation *operation, struct ipc_reply *reply_out,
		 struct profattach_error *err);

// Whether any request might have been refused like this.
bool ipc_is_about_runtime(uint32_t refusal);

// False, with the refusal in words. `doing` ends the sentence "the .NET runtime refused to ...".
bool ipc_fail_refused(uint32_t refusal, const char *doing, struct profattach_error *err);

// The id in the reply to IPC_COLLECT_TRACING_2.
bool ipc_parse_session(const struct ipc_reply *reply, uint64_t *session_out,
		       struct profattach_error *err);

// The product version in the reply to IPC_PROCESS_INFO_2, without its "+commit" ending.
bool ipc_parse_version(const struct ipc_reply *reply, char *version_out, size_t size,
		       struct profattach_error *err);

// Takes the greeting with which a runtime opens each connection that it makes to a port.
bool ipc_receive_greeting(int fd, const struct operation *operation, struct profattach_error *err);
