// Runs jobs in order, but leaves source lines until no name is owed: they take far longer to load.
#include "trigger/symbols/worker.h"

#include <pthread.h>
#include <signal.h>

enum {
	SOURCES_PER_TURN = 256,
	// The demangler and libdw recurse, and a small `ulimit -s` would set the default.
	STACK_SIZE = 8 << 20,
};

struct worker {
	pthread_t thread;
	pthread_mutex_t lock; // Guards the next five, and is never held while working.
	struct bytes jobs, notes, reuses;
	bool busy, ending;
	pthread_cond_t has_jobs, is_idle;

	// The thread's own.
	struct findings findings;
	struct bytes running, deferred;
};

static void bytes_move(struct bytes *to, struct bytes *from)
{
	bytes_append(to, from->data, from->size);
	from->size = 0;
}

static void job_run(struct worker *worker, const struct job *job)
{
	struct findings *findings = &worker->findings;
	switch (job->kind) {
	case JOB_MODULE_ADDRESS:
		findings_function(findings, job->module, job->seen);
		bytes_append(&worker->deferred, job, sizeof(*job));
		break;
	case JOB_MARKS:
		findings_marks(findings, job->seen.mapping);
		break;
	case JOB_JIT_FILE:
		job->jit->fd = job->fd;
		break;
	case JOB_JIT_ADDRESS:
		findings_jit(findings, job->jit, job->seen);
		break;
	case JOB_JIT_UPDATE:
		findings_jit_update(findings, job->jit);
		break;
	case JOB_JIT_END:
		findings_jit_end(findings, job->jit);
		break;
	}
}

static void turn_run(struct worker *worker)
{
	FOR_EACH (const struct job, job, &worker->running)
		job_run(worker, job);
	// New names go out before any DWARF is loaded.
	bool named = worker->findings.notes.size;
	for (int i = 0; !named && i < SOURCES_PER_TURN && worker->deferred.size; i++) {
		worker->deferred.size -= sizeof(struct job);
		const struct job *job =
			(const void *)(worker->deferred.data + worker->deferred.size);
		findings_sources(&worker->findings, job->module, job->seen);
	}
	worker->running.size = 0;
}

static void *worker_run(void *context)
{
	struct worker *worker = context;
	(void)pthread_setname_np(pthread_self(), "profattach-name");
	pthread_mutex_lock(&worker->lock);
	while (worker->busy || !worker->ending) {
		if (!worker->busy) {
			pthread_cond_wait(&worker->has_jobs, &worker->lock);
			continue;
		}
		bytes_move(&worker->running, &worker->jobs);
		pthread_mutex_unlock(&worker->lock);
		turn_run(worker);
		pthread_mutex_lock(&worker->lock);
		bytes_move(&worker->notes, &worker->findings.notes);
		bytes_move(&worker->reuses, &worker->findings.reuses);
		worker->busy = worker->jobs.size || worker->deferred.size;
		if (!worker->busy)
			pthread_cond_signal(&worker->is_idle);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

struct worker *worker_create(void)
{
	struct worker *worker = malloc(sizeof(*worker));
	if (!worker)
		return NULL;
	*worker = (struct worker){ .lock = PTHREAD_MUTEX_INITIALIZER,
				   .has_jobs = PTHREAD_COND_INITIALIZER,
				   .is_idle = PTHREAD_COND_INITIALIZER };
	sigset_t all;
	sigfillset(&all);
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	bool started = !pthread_attr_setstacksize(&attributes, STACK_SIZE) &&
		       !pthread_attr_setsigmask_np(&attributes, &all) &&
		       !pthread_create(&worker->thread, &attributes, worker_run, worker);
	pthread_attr_destroy(&attributes);
	if (started)
		return worker;
	free(worker);
	return NULL;
}

void worker_destroy(struct worker *worker)
{
	if (!worker)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->ending = true;
	pthread_cond_signal(&worker->has_jobs);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
	findings_release(&worker->findings);
	bytes_release(&worker->jobs);
	bytes_release(&worker->notes);
	bytes_release(&worker->reuses);
	bytes_release(&worker->running);
	bytes_release(&worker->deferred);
	free(worker);
}

void worker_exchange(struct worker *worker, struct bytes *jobs, bool wait, struct bytes *notes,
		     struct bytes *reuses)
{
	pthread_mutex_lock(&worker->lock);
	if (jobs->size) {
		bytes_move(&worker->jobs, jobs);
		worker->busy = true;
		pthread_cond_signal(&worker->has_jobs);
	}
	while (wait && worker->busy)
		pthread_cond_wait(&worker->is_idle, &worker->lock);
	bytes_move(notes, &worker->notes);
	bytes_move(reuses, &worker->reuses);
	pthread_mutex_unlock(&worker->lock);
}
