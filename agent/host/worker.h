// The host thread's queue. That thread shares the program's descriptor table, and runs all code
// that is not the agent's own, so that the listener can always answer.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct job {
	// Returns false to be run again shortly. With `last_try` it must come to an end.
	bool (*run)(struct job *job, bool last_try);
	uint64_t deadline_ns;
	atomic_uint done; // A futex. The listener is woken too.
	struct job *next;
};

// Accepts jobs from now on, for a thread that is about to call worker_run.
void worker_open(void);

// Runs jobs until worker_stop. `upkeep` runs each round, and returns when it is next due.
void worker_run(uint64_t (*upkeep)(uint64_t now_ns));
void worker_stop(void);

// False when the thread is stopping.
bool worker_submit(struct job *job);

// Makes `upkeep` run soon. Signal-safe.
void worker_wake(void);

void worker_forget(void);
