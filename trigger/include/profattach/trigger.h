// The profattach trigger as a library, for IDEs and launchers. Link with -lprofattach.
//
// Every function may be called from any thread, also on one target at once. None prints, exits or
// installs a signal handler. One that fails returns false or NULL and fills *err.
//
// Structs that begin with `size` only ever grow. Set it to sizeof the struct and zero the rest:
// zero selects the default. Non-zero fields that this library does not know are refused.
#ifndef PROFATTACH_TRIGGER_H
#define PROFATTACH_TRIGGER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PROFATTACH_API __attribute__((visibility("default")))

// Stable: each value is the command's exit status.
enum profattach_cause {
	PROFATTACH_FAILED = 1,
	PROFATTACH_BAD_ARGUMENT,
	PROFATTACH_NO_PROCESS,
	PROFATTACH_NOT_PERMITTED,
	PROFATTACH_UNSUPPORTED,
	PROFATTACH_TIMED_OUT,
	PROFATTACH_PROFILER_FAILED,
};

// The caller owns it, so failing never allocates.
struct profattach_error {
	enum profattach_cause cause;
	int os_errno;	    // 0 unless a system call failed; ECANCELED after a cancel.
	const char *remedy; // Static text, never NULL: what to do next.
	char what[1024];    // What failed, and on which object. May hold any bytes but NUL.
};

// Once requested it stays so, and ends every call that was given it. A recording that has started
// ends cleanly, and its call succeeds.
struct profattach_cancel;

PROFATTACH_API struct profattach_cancel *profattach_cancel_create(struct profattach_error *err);
PROFATTACH_API void profattach_cancel_request(struct profattach_cancel *cancel); // Signal-safe.
PROFATTACH_API void profattach_cancel_destroy(struct profattach_cancel *cancel);

enum profattach_stage {
	PROFATTACH_NOTICE,   // A line for the user, in `text`.
	PROFATTACH_READY,    // A launched program is held, and can be attached to.
	PROFATTACH_STARTED,  // The recording runs.
	PROFATTACH_PROGRESS, // About ten times a second.
	PROFATTACH_FINISHED, // The file is complete. `text` is its path.
};

enum profattach_ending {
	PROFATTACH_TIME_UP,
	PROFATTACH_STOPPED,
	PROFATTACH_DETACHED,
	PROFATTACH_TARGET_ENDED,
};

struct profattach_progress {
	uint32_t size;
	uint32_t stage; // enum profattach_stage
	int32_t pid;
	uint32_t processes;
	uint64_t elapsed_ns, bytes;
	uint64_t events, dropped;
	const char *text; // Lasts for the callback. NULL at the other stages.
	uint32_t ending;  // enum profattach_ending, once finished.
	uint32_t reserved;
};

// How a call is bounded and watched. Every function takes NULL for the defaults.
struct profattach_control {
	uint32_t size;
	uint32_t timeout_ms; // For each wait on the target. Default: 5000.
	struct profattach_cancel *cancel;
	// Runs on the calling thread.
	void (*on_progress)(const struct profattach_progress *progress, void *context);
	void *context;
	// Gets the same as JSON lines, so the other end of a pipe can be polled. 0: none.
	int32_t progress_fd;
	uint32_t reserved;
};

// The texts last for the callback.
struct profattach_process {
	uint32_t size;
	int32_t pid;
	uint32_t uid, reserved;
	const char *runtime; // "glibc" or ".NET"
	const char *state;   // "listening", "dormant" or "loadable"
	const char *name, *command;
};

// Visits the processes that listen and, with `all`, those that can be given the agent.
PROFATTACH_API bool
profattach_list(bool all, void (*visit)(const struct profattach_process *process, void *context),
		void *context, const struct profattach_control *control,
		struct profattach_error *err);

// One process, held so that a reused PID is never mistaken for it.
struct profattach_target;

// `runtime` is NULL to detect it, "native" or "dotnet".
PROFATTACH_API struct profattach_target *profattach_open(int pid, const char *runtime,
							 struct profattach_error *err);
// Lets a launched program go on. No other call on the target may be running. Takes NULL.
PROFATTACH_API void profattach_close(struct profattach_target *target);
PROFATTACH_API int profattach_pid(const struct profattach_target *target);

struct profattach_version {
	uint32_t size;
	uint16_t has_agent, always_on;
	char runtime_name[16], runtime_version[128];
	char agent_version[128], min_trigger_version[128];
	char pipe[256], event[256];
};

// Loads nothing. The target keeps its connection to the agent until it is closed.
PROFATTACH_API bool profattach_version(struct profattach_target *target,
				       struct profattach_version *version_out,
				       const struct profattach_control *control,
				       struct profattach_error *err);

// The JSON of `profattach status --json`. The caller frees it with free.
PROFATTACH_API char *profattach_status(struct profattach_target *target,
				       const struct profattach_control *control,
				       struct profattach_error *err);

enum {
	PROFATTACH_NO_LOAD = 1,	    // Fail rather than load the agent through ptrace.
	PROFATTACH_PROTOCOL_V1 = 2, // Attach only.
	PROFATTACH_CHILDREN = 4,    // Record only: descendants too.
};

struct profattach_attach_options {
	uint32_t size, flags;
	const char *library;
	const char *id; // A GUID. Default: any profiler.
	const void *data;
	size_t data_size;
};

PROFATTACH_API bool profattach_attach(struct profattach_target *target,
				      const struct profattach_attach_options *options,
				      const struct profattach_control *control,
				      struct profattach_error *err);

// A NULL `name` detaches everything.
PROFATTACH_API bool profattach_detach(struct profattach_target *target, const char *name,
				      const struct profattach_control *control,
				      struct profattach_error *err);

// These mean what the options of `profattach record` do.
struct profattach_record_options {
	uint32_t size, flags;
	const char *output; // Required. Its extension picks the format.
	const char *profilers, *providers;
	uint64_t duration_ms, last_ms;
	uint64_t sample_hz, heap_sample_bytes, buffer_bytes;
};

// Returns when the file is complete.
PROFATTACH_API bool profattach_record(struct profattach_target *target,
				      const struct profattach_record_options *options,
				      const struct profattach_control *control,
				      struct profattach_error *err);

struct profattach_launch_options {
	uint32_t size;
	uint32_t hold_ms;	  // The longest that the program is held. Default: 30000.
	char *const *argv;	  // Ends in NULL. The program is looked for in the caller's PATH.
	char *const *environment; // Ends in NULL. Default: the caller's.
	const char *folder;	  // Default: the caller's.
	const char *runtime;	  // As for profattach_open.
	// For the program's standard streams. 0 leaves it the caller's.
	int32_t input_fd, output_fd, error_fd;
	// Non-zero when profattach_record comes next, once. Only then are descendants held and
	// recorded from their start, and a .NET program treated as one.
	uint32_t for_recording;
};

// Starts a program, held before main until an attach has succeeded, a recording has started, or
// profattach_resume. It is the caller's child: wait for it with waitpid.
PROFATTACH_API struct profattach_target *
profattach_launch(const struct profattach_launch_options *options,
		  const struct profattach_control *control, struct profattach_error *err);
PROFATTACH_API void profattach_resume(struct profattach_target *target);

// These mean what the options of `profattach report` do.
struct profattach_report_options {
	uint32_t size;
	uint32_t json;		    // Non-zero for the JSON form of top and summary.
	const char *trace, *output; // Required.
	const char *format;	    // Default: by the output's extension.
	const char *measure, *baseline;
	const char *threads, *processes, *activity, *match, *exclude;
	uint64_t from_ns, to_ns;
	const char *const *debug_dirs; // Ends in NULL.
};

PROFATTACH_API bool profattach_report(const struct profattach_report_options *options,
				      const struct profattach_control *control,
				      struct profattach_error *err);

#ifdef __cplusplus
}
#endif
#endif
