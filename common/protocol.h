// The messages of the attach protocol, and the named event. docs/protocol.md describes them.
#pragma once

#include "common/guid.h"
#include "common/version.h"

#include <stdatomic.h>
#include <stddef.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "messages are sent as they lie");

#define PIPE_PREFIX "CPFATP_"
#define EVENT_PREFIX "CPFATE_"
#define AGENT_LIBRARY "libprofattach-agent"
#define LISTENER_THREAD_NAME "profattach"
#define HOST_THREAD_NAME "profattach-host"
#define RECORDING_PREFIX "recording-"

// "NAME:MILLISECONDS". An agent that starts connects to the abstract socket NAME, and holds its
// process until the launcher hangs up or that time has passed.
#define LAUNCHER_VARIABLE "PROFATTACH_LAUNCHER"

// How many seccomp filters the launcher had. A program with more has been confined since, in ways
// that the agent cannot read, so its threads do not start.
#define FILTERS_VARIABLE "PROFATTACH_FILTERS"

#define HR_OK 0x00000000u
#define HR_DETACHING 0x80131367u
#define HR_NOT_ATTACHABLE 0x80131368u
#define HR_MALFORMED 0x80131369u
#define HR_ALREADY_ACTIVE 0x8013136Au
#define HR_INCOMPATIBLE 0x8013136Bu
#define HR_EXITING 0x80131371u
#define HR_PROFILER_REFUSED 0x80131375u
#define HR_WRONG_ID 0x80040111u
#define HR_FILE_NOT_FOUND 0x80070002u
#define HR_ACCESS_DENIED 0x80070005u
#define HR_NO_RESOURCES 0x8007000Eu
#define HR_LOAD_FAILED 0x8007007Eu
#define HR_BAD_FORMAT 0x800700C1u
#define HR_NOT_FOUND 0x80070490u
#define HR_TIMED_OUT 0x800705B4u

enum request_type {
	REQUEST_GET_VERSION,
	REQUEST_ATTACH,
	REQUEST_DETACH,
	REQUEST_STATUS,
	REQUEST_LAST_ERROR,
	REQUEST_TICKET,
	REQUEST_LIBRARY,
	REQUEST_RECORD,
	REQUEST_TYPE_COUNT,
};

enum {
	ATTACH_PATH_SIZE = 4096,
	CLIENT_DATA_MAX = 16 << 20,
	MESSAGE_MAX = CLIENT_DATA_MAX + (64 << 10), // Leaves room for fields of later versions.
	REPLY_TEXT_MAX = 16 << 20,
	REQUEST_FDS_MAX = 2,
	TICKET_SIZE = 16,
};

struct request_header {
	uint32_t size, type;
};

struct version_reply {
	uint32_t result;
	struct version agent, oldest_trigger;
};

struct attach_request {
	struct request_header header;
	struct version trigger;
	struct guid id;
	char path[ATTACH_PATH_SIZE];
	uint32_t data_offset, data_size;
	uint32_t timeout_ms; // V2 only.
};

#define ATTACH_V1_SIZE offsetof(struct attach_request, timeout_ms)
#define ATTACH_V2_SIZE sizeof(struct attach_request)
_Static_assert(sizeof(struct version_reply) == 36, "fixed by the protocol");
_Static_assert(ATTACH_V1_SIZE == 4144 && ATTACH_V2_SIZE == 4148, "fixed by the protocol");

struct detach_request {
	struct request_header header;
	uint32_t timeout_ms;
	char name[ATTACH_PATH_SIZE]; // Empty for everything.
};

struct ticket_request {
	struct request_header header;
	uint8_t ticket[TICKET_SIZE];
};

// Carries the open library that the connection's next Attach is to load.
struct library_request {
	struct request_header header;
	uint32_t recording; // The number of the recording that the profiler belongs to, or 0.
};

// Carries the buffers and the lease. The filters follow it, at a multiple of 8.
struct record_request {
	struct request_header header;
	uint32_t profiler_count, filter_count;
};

// Requests from type 2 up are answered by a failing result alone, or by this and the text.
struct text_reply {
	uint32_t result, size;
};

enum {
	EVENT_FD = 0,
	EVENT_LAYOUT = 1,
	PIPE_PATH_SIZE = 108
};

// The named event: a memfd that is descriptor EVENT_FD of the listener thread. Only a process that
// passes the kernel's ptrace access check can open it, so knowing the ticket proves that.
struct named_event {
	uint32_t layout;
	atomic_uint wanted;  // A trigger sets this, then raises and wakes `wake`.
	atomic_uint wake;    // A futex.
	atomic_uint answers; // A futex, raised after each try to open the pipe.
	atomic_int pipe_fd;  // In the listener thread's table, with O_PATH; -1 when there is none.
	atomic_int pipe_errno;
	uint32_t always_on;
	uint8_t ticket[TICKET_SIZE];
	_Atomic uint64_t ticket_address; // If not 0, the ticket is there in the process instead.
	char libc_version[20];
	char pipe_path[PIPE_PATH_SIZE]; // "" while closed; "@NAME" for an abstract socket.
};
