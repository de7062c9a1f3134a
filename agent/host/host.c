// Runs the host thread, and clears away what is attached when the program exits or confines itself.
#include "agent/host/host.h"

#include "agent/events/registry.h"
#include "agent/guest/thread.h"
#include "agent/host/orders.h"
#include "agent/host/profilers.h"
#include "agent/host/sessions.h"
#include "common/futex.h"

#include <errno.h>
#include <sys/prctl.h>

#define CLEAR_PATIENCE_NS (2 * NS_PER_S)

static atomic_int running_pid; // The process whose host thread this is.

static bool exit_face(struct job *job, bool last_try)
{
	(void)job;
	profilers_face_exit();
	return sessions_settle() || last_try;
}

// The order is static, because its job may outlast our patience. Callers may share one run.
static void order_await(struct order *order)
{
	uint64_t deadline_ns = clock_now_ns() + CLEAR_PATIENCE_NS;
	if (atomic_load(&running_pid) != getpid() || thread_is_current(THREAD_HOST))
		return;
	int errno_before = errno;
	if (atomic_exchange(&order->job.done, 0)) {
		order->job.deadline_ns = deadline_ns;
		order->begun = false;
		if (!worker_submit(&order->job))
			atomic_store(&order->job.done, 1);
	}
	while (!atomic_load(&order->job.done) && clock_now_ns() < deadline_ns)
		futex_wait(&order->job.done, 0, deadline_ns);
	errno = errno_before;
}

void host_clear(void)
{
	static struct order order = { .job = { order_detach, .done = 1 }, .name = "" };
	order_await(&order);
}

void host_abandon(void)
{
	struct order order = { .name = "" };
	uint64_t deadline_ns = clock_now_ns() + CLEAR_PATIENCE_NS;
	while (!order_detach(&order.job, clock_now_ns() >= deadline_ns))
		(void)nanosleep(&(struct timespec){ 0, NS_PER_MS }, NULL);
}

static void exit_begins(void)
{
	static struct order order = { .job = { exit_face, .done = 1 } };
	if (atomic_load(&running_pid) == getpid())
		profilers_freeze();
	order_await(&order);
}

void host_exit(void)
{
	if (atomic_load(&running_pid) == getpid() && !host_is_idle())
		exit_begins();
}

void host_run(void)
{
	(void)prctl(PR_SET_NAME, HOST_THREAD_NAME);
	profilers_on_exit(exit_begins);
	atomic_store(&running_pid, getpid());
	worker_run(sessions_upkeep);
}

bool host_is_idle(void)
{
	return sessions_are_idle();
}

void host_describe(FILE *out)
{
	sessions_describe(out);
	registry_describe(out);
}

void host_forget(void)
{
	worker_forget();
	profilers_forget();
	sessions_forget();
}
