// Runs jobs on the host thread.
#include "agent/host/worker.h"

#include "agent/guest/private.h"
#include "common/futex.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#define RETRY_NS (500 * NS_PER_US)

static struct {
	pthread_mutex_t lock;
	atomic_uint wake;
	bool open;
	struct job *queued;
} worker;

static void list_append(struct job **list, struct job *jobs)
{
	while (*list)
		list = &(*list)->next;
	*list = jobs;
}

void worker_wake(void)
{
	int errno_before = errno;
	atomic_fetch_add(&worker.wake, 1);
	futex_wake(&worker.wake);
	errno = errno_before;
}

static void open_set(bool open)
{
	(void)pthread_mutex_lock(&worker.lock);
	worker.open = open;
	(void)pthread_mutex_unlock(&worker.lock);
}

void worker_open(void)
{
	open_set(true);
}

void worker_stop(void)
{
	open_set(false);
	worker_wake();
}

bool worker_submit(struct job *job)
{
	(void)pthread_mutex_lock(&worker.lock);
	bool open = worker.open;
	if (open) {
		job->next = NULL;
		atomic_store(&job->done, 0);
		list_append(&worker.queued, job);
	}
	(void)pthread_mutex_unlock(&worker.lock);
	worker_wake();
	return open;
}

void worker_run(uint64_t (*upkeep)(uint64_t now_ns))
{
	struct job *jobs = NULL;
	for (bool open = true; open;) {
		unsigned seen = atomic_load(&worker.wake);
		(void)pthread_mutex_lock(&worker.lock);
		open = worker.open;
		list_append(&jobs, worker.queued);
		worker.queued = NULL;
		(void)pthread_mutex_unlock(&worker.lock);

		for (struct job **link = &jobs, *job; (job = *link);) {
			if (!job->run(job, !open || clock_now_ns() >= job->deadline_ns)) {
				link = &job->next;
				continue;
			}
			*link = job->next;
			// Its owner may free it from here on.
			atomic_store(&job->done, 1);
			futex_wake(&job->done);
			private_wake();
		}
		uint64_t now_ns = clock_now_ns(), due_ns = upkeep(now_ns);
		if (jobs && due_ns > now_ns + RETRY_NS)
			due_ns = now_ns + RETRY_NS;
		if (open)
			futex_wait(&worker.wake, seen, due_ns);
	}
}

void worker_forget(void)
{
	memset(&worker, 0, sizeof(worker));
}
