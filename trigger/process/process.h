// A running process, held so that a reused PID can never be mistaken for it.
#pragma once

#include "trigger/base/bytes.h"
#include "trigger/base/error.h"

#include <sys/types.h>

enum {
	PROCESS_NAME_SIZE = 64
};

struct process {
	pid_t pid;	 // As the caller sees it.
	pid_t inner_pid; // As it sees itself, in its own PID namespace.
	pid_t parent;
	int pidfd;  // Readable once it has ended.
	int dir_fd; // /proc/PID
	// Its /proc folder for memory, root and environment. That is another thread's once the main
	// thread has ended.
	int live_fd;
	uid_t uid; // Effective.
	gid_t gid;
	char name[PROCESS_NAME_SIZE];
};

#define PROCESS_NONE ((struct process){ .pidfd = -1, .dir_fd = -1, .live_fd = -1 })
#define SCOPED_PROCESS SCOPED(process_close)

// Refuses a thread id, a zombie and a kernel thread, each by name.
bool process_open(pid_t pid, struct process *process_out, struct profattach_error *err);
void process_close(struct process *process);

bool process_has_ended(const struct process *process);

// Reads a file below live_fd, such as "environ", replacing what *out held. An uncounted NUL
// follows it. Sets errno on failure.
bool process_read(const struct process *process, const char *path, struct bytes *out);

// The value of "KEY:" in the text of a status file, up to the end of that text; "" when absent.
const char *process_status_field(const struct bytes *status, const char *key);
long process_status_number(const struct bytes *status, const char *key); // 0 when it is missing.

// The last id of the "NSpid:" line of a status file, which is the one the thread itself sees.
pid_t process_status_inner_id(const struct bytes *status);

// Fields of a stat file, numbered as proc(5) numbers them.
enum stat_field {
	STAT_NAME = 2,
	STAT_FLAGS = 9,
	STAT_USER_TICKS = 14,
	STAT_SYSTEM_TICKS = 15,
	STAT_START_TICKS = 22,
	STAT_ENVIRONMENT_START = 50,
};

// 0 when the text has no such field.
uint64_t process_stat_field(const struct bytes *stat, enum stat_field field);

// Nanoseconds since it was forked; 0 when that cannot be read.
uint64_t process_age_ns(const struct process *process);

// A variable of the environment that it started with. The caller frees it. NULL when absent.
char *process_getenv(const struct process *process, const char *name);

// Its arguments with spaces between. The caller frees it. NULL when out of memory.
char *process_command(const struct process *process);

// Replaces *tids_out with an array of pid_t, as the caller sees them. Sets errno on failure.
bool process_threads(const struct process *process, struct bytes *tids_out);

// Opens `path` as the process would see it: neither ".." nor a symbolic link leaves its root.
int process_open_path(const struct process *process, const char *path, int flags);
