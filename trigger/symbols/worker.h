// A thread that reads symbols and DWARF, so that the drain never waits for them.
#pragma once

#include "trigger/symbols/findings.h"

enum job_kind {
	JOB_MODULE_ADDRESS,
	JOB_MARKS,
	JOB_JIT_FILE, // Hands over `fd`.
	JOB_JIT_ADDRESS,
	JOB_JIT_UPDATE,
	JOB_JIT_END,
};

// Once a module or jit has been in a job, only the worker may touch it.
struct job {
	enum job_kind kind;
	int fd;
	struct module *module;
	struct jit *jit;
	struct sighting seen;
};

struct worker;

// NULL when out of memory or threads.
struct worker *worker_create(void);
// Finishes the jobs that it has been given.
void worker_destroy(struct worker *worker);

// Takes the struct jobs out of *jobs, and appends the notes and struct reuses that are ready: with
// `wait`, all that there will be.
void worker_exchange(struct worker *worker, struct bytes *jobs, bool wait, struct bytes *notes,
		     struct bytes *reuses);
