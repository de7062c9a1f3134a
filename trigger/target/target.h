// What the trigger can ask of a process, whichever runtime it has.
#pragma once

#include "common/guid.h"
#include "common/recording.h"
#include "trigger/base/operation.h"
#include "trigger/base/sink.h"
#include "trigger/process/maps.h"

#include <limits.h>

enum {
	VERSION_TEXT_SIZE = 128
};

struct target_version {
	char runtime_name[16];			 // "glibc" or ".NET"
	char runtime_version[VERSION_TEXT_SIZE]; // "" when unknown.
	bool has_agent;				 // The rest is filled only with this.
	bool always_on;
	char agent_version[VERSION_TEXT_SIZE], min_trigger_version[VERSION_TEXT_SIZE];
	char pipe[NAME_MAX], event[NAME_MAX];
};

struct attach_options {
	const char *library; // As the user gave it.
	struct guid id;	     // Zero accepts any profiler.
	const void *data;
	size_t data_size;
	bool protocol_v1, no_load;
};

struct record_progress {
	uint64_t elapsed_ns, events, dropped, bytes; // A back end that cannot count leaves 0.
	unsigned processes;
};

struct record_options {
	const char *profilers; // "cpu,wall", or "" for none.
	const struct provider_filter *filters;
	size_t filter_count;
	uint64_t duration_ns;			  // 0: until stopped.
	uint32_t sample_hz;			  // 0: the default.
	uint64_t heap_sample_bytes, buffer_bytes; // 0: the default.
	bool children, no_load;
	// Runs when the recording has started, and about ten times a second from then on.
	void (*progress)(void *context, const struct record_progress *progress);
	void *context;
};

// How long the recording ran, and why it ended.
struct record_result {
	struct record_progress totals;
	enum {
		RECORD_TIME_UP,
		RECORD_STOPPED,
		RECORD_DETACHED,
		RECORD_TARGET_ENDED
	} ending;
};

struct target;

struct backend {
	const char *runtime; // For `list`.
	bool loads;	     // Whether a process that does not listen can be given an agent.

	// Whether the process has this runtime. Neither this nor `listens` wakes it.
	bool (*matches)(const struct target *target);
	// Whether it can be attached to as it is, with nothing loaded into it first.
	bool (*listens)(const struct target *target);

	bool (*version)(const struct target *target, const struct operation *operation,
			struct target_version *version_out, struct profattach_error *err);
	// Appends the lines of the status reply that docs/protocol.md describes.
	bool (*status)(const struct target *target, const struct operation *operation,
		       struct bytes *lines_out, struct profattach_error *err);
	bool (*attach)(const struct target *target, const struct attach_options *options,
		       const struct operation *operation, struct profattach_error *err);
	// NULL detaches all. Appends the name of each thing detached, with a newline.
	bool (*detach)(const struct target *target, const char *name,
		       const struct operation *operation, struct bytes *names_out,
		       struct profattach_error *err);
	// Streams a nettrace to the sink. Once it has started, a cancel is a clean stop.
	bool (*record)(const struct target *target, const struct record_options *options,
		       struct sink sink, const struct operation *operation,
		       struct record_result *result_out, struct profattach_error *err);
};

// What a back end may keep from one version query for the next.
struct version_memo {
	int fd; // -1 for none.
	uint8_t reply[64];
	struct target_version version;
};

struct target {
	struct process process;
	struct maps maps; // As of opening.
	const struct backend *backend;
	struct version_memo *memo; // NULL unless the caller keeps one.
};

#define TARGET_NONE ((struct target){ .process = PROCESS_NONE })
#define SCOPED_TARGET SCOPED(target_close)

// By the name that users give: "native" or "dotnet".
bool target_backend(const char *runtime, const struct backend **backend_out,
		    struct profattach_error *err);

// Opens the process and picks its back end. `runtime` is NULL, or the name of one to insist on.
bool target_open(pid_t pid, const char *runtime, struct target *target_out,
		 struct profattach_error *err);
void target_close(struct target *target);
