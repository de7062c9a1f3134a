// The work done inside the process: a short-lived thread loads and starts the agent. It talks to
// the trigger through a mailbox, and gives up by itself when nobody answers.
#pragma once

#include "trigger/load/script.h"

#include <limits.h>

#define AGENT_FILE_STEM "libprofattach-agent"

enum errand_source {
	SOURCE_MAPPED, // The process has the agent already.
	SOURCE_PATH,   // It sees the agent's file.
	SOURCE_COPY,   // It is handed the bytes.
};

enum errand_state {
	ERRAND_STARTING,
	ERRAND_ASKING, // For ANSWER_GO.
	ERRAND_DONE,   // From here on it waits for ANSWER_LEAVE.
	ERRAND_NO_THREAD,
};

enum errand_answer {
	ANSWER_NONE,
	ANSWER_GO,
	ANSWER_LEAVE
};

// The start of a mapping that the errand makes and removes. The trigger writes only `answer`,
// and the agent's bytes further on.
struct mailbox {
	uint64_t size, script; // The stub knows these two.
	uint64_t token;	       // Tells this mailbox from whatever else may be at its address.
	uint64_t state, answer;
	uint64_t gate;	   // GATE_CLOSED until the errand is done; also wakes the borrowed thread.
	uint64_t start;	   // The agent's start function, once found.
	uint64_t result;   // Of that function, or of pthread_create.
	char message[400]; // From dlerror.
	uint64_t fd, handle, scratch;
	struct timespec poll_time, wait_time;
	char thread_folder[32], path[64];
};

struct errand {
	enum errand_source source;
	const char *path;    // For SOURCE_PATH.
	size_t library_size; // For SOURCE_COPY.
	bool alone;	     // The process has one thread, which waits for the errand to end.

	// Filled by errand_prepare.
	struct stub stub;
	uint64_t mailbox, library; // Addresses in the process.
	uint64_t token, size;
	struct bytes contents; // What the mapping starts with.
	uint64_t errno_location, pthread_create;
};

#define MAILBOX_AT(errand, member) ((errand)->mailbox + offsetof(struct mailbox, member))

// The caller releases `contents`.
bool errand_prepare(struct program *program, struct errand *errand, struct profattach_error *err);

// Adds the borrowed thread's part. The errand's contents are at `contents` in the process, and
// `scratch` is four zeroed words there for it to use. `resumes_timed` when its own call goes on
// through restart_syscall.
void errand_script_launch(const struct errand *errand, uint64_t contents, uint64_t scratch,
			  bool resumes_timed, struct script *script);
