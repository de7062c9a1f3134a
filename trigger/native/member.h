// One process's part in a recording.
#pragma once

#include "trigger/native/requests.h"
#include "trigger/record/drain.h"

enum {
	RECORD_PROFILERS_MAX = 8
};

// What every process of a recording is asked for.
struct plan {
	const struct record_options *options;
	struct profiler_file profilers[RECORD_PROFILERS_MAX];
	size_t profiler_count;
	char data[96]; // The profilers' client data.
	size_t buffer_bytes;
};

bool plan_create(const struct record_options *options, struct plan *plan,
		 struct profattach_error *err);
void plan_release(struct plan *plan);

struct member {
	struct member *next;
	struct process process;
	struct drain_source *source; // NULL while the process is not being recorded.
	uint32_t recording;
	int memory_fd; // Reads as empty once the process has exec'd.
	int stop_fd;   // Holds the request to stop open.

	bool counted; // It has been recorded at some time.
	bool due;     // To be joined at `retry_ns`, unless it comes to the gate first.
	uint64_t retry_ns;
	bool gone; // To be freed after the drain's next pass.
};

struct member *member_create(pid_t pid, struct profattach_error *err);
void member_destroy(struct member *member);

// Starts the recording in the process. After a failure the member has no source.
bool member_join(struct member *member, const struct plan *plan, struct drain *drain,
		 enum link_absence absence, const struct operation *operation,
		 struct profattach_error *err);

bool member_has_execd(const struct member *member);

// Asks the agent to end the recording, and does not wait: the drain has to keep running. False when
// it cannot be asked.
bool member_ask_to_stop(struct member *member, const struct operation *operation);

// Hands the source back to the drain.
void member_retire(struct member *member);
