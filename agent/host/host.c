// Ties profilers to recordings, and ends both when asked, when the trigger has gone, or at exit.
#include "agent/host/host.h"

#include "agent/events/registry.h"
#include "agent/guest/private.h"
#include "agent/guest/thread.h"
#include "agent/host/profilers.h"
#include "agent/record/recording.h"
#include "common/cell.h"
#include "common/futex.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

#define LEASE_CHECK_NS (100 * NS_PER_MS)
#define CLEAR_PATIENCE_NS (2 * NS_PER_S)

// Lock order: this, then the profilers' lock. It also makes recording.h one thread's at a time.
static pthread_mutex_t lock;
static struct session {
	uint32_t number; // 0 while the slot is free.
	uint32_t profilers_due;
	bool enabled, ending;
} sessions[RECORDINGS_MAX];
static uint32_t last_number;
static atomic_int running_pid; // The process whose host thread this is.

static int slot_of(uint32_t number)
{
	int found = NO_RECORDING;
	(void)pthread_mutex_lock(&lock);
	for (int slot = 0; number && slot < RECORDINGS_MAX; slot++)
		if (sessions[slot].number == number && !sessions[slot].ending)
			found = slot;
	(void)pthread_mutex_unlock(&lock);
	return found;
}

bool host_recording_open(struct order *order, int buffers_fd, int lease_fd)
{
	const char *why = "";
	(void)pthread_mutex_lock(&lock);
	int slot = recording_open(buffers_fd, lease_fd, &why);
	if (slot >= 0) {
		order->recording = ++last_number;
		sessions[slot] =
			(struct session){ order->recording, order->record->profiler_count };
	}
	(void)pthread_mutex_unlock(&lock);
	return slot >= 0 || refuse(&order->outcome, HR_NO_RESOURCES, "cannot record: %s", why);
}

bool host_record(struct job *job, bool last_try)
{
	(void)last_try;
	struct order *order = (struct order *)job;
	int slot = slot_of(order->recording);
	bool enabled =
		slot != NO_RECORDING && registry_enable(slot, (const void *)(order->record + 1),
							order->record->filter_count);
	(void)pthread_mutex_lock(&lock);
	if (slot != NO_RECORDING) {
		sessions[slot].enabled = enabled;
		sessions[slot].ending = !enabled;
	}
	(void)pthread_mutex_unlock(&lock);
	if (enabled)
		(void)fprintf(order->reply, "%u", order->recording);
	else if (slot == NO_RECORDING)
		(void)refuse(&order->outcome, HR_NOT_FOUND, "the recording has ended");
	else
		(void)refuse(&order->outcome, HR_NO_RESOURCES, "cannot switch the events on");
	return true;
}

bool host_attach(struct job *job, bool last_try)
{
	struct order *order = (struct order *)job;
	const struct attach_request *request = order->attach;
	struct attachment attachment = { .copy = &order->copy,
					 .path = request->path,
					 .id = request->id,
					 .data = (const char *)request + request->data_offset,
					 .data_size = request->data_size,
					 .recording = slot_of(order->recording) };
	if (clock_now_ns() >= job->deadline_ns) {
		if (!order->begun)
			(void)refuse(&order->outcome, HR_TIMED_OUT,
				     "the time ran out before the agent could load %s",
				     request->path);
		return true;
	}
	order->begun = true;
	if (order->recording && attachment.recording == NO_RECORDING) {
		(void)refuse(&order->outcome, HR_NOT_FOUND, "the recording has ended");
		return true;
	}
	if (!profilers_attach(&attachment, &order->outcome))
		return last_try || order->outcome.result != HR_DETACHING;
	order->outcome.result = HR_OK;
	(void)pthread_mutex_lock(&lock);
	if (order->recording && sessions[attachment.recording].profilers_due)
		sessions[attachment.recording].profilers_due--;
	(void)pthread_mutex_unlock(&lock);
	return true;
}

struct census {
	unsigned total, leaving, in_slot[RECORDINGS_MAX];
};

// The caller holds the lock.
static void census_add(struct profiler *profiler, void *context)
{
	struct census *census = context;
	if (profiler->recording != NO_RECORDING) {
		census->in_slot[profiler->recording]++;
		if (sessions[profiler->recording].ending)
			atomic_store(&profiler->leaving, true);
	}
	census->total++;
	census->leaving += atomic_load(&profiler->leaving);
}

// Also sends away the profilers of recordings that are ending.
static struct census census_take(void)
{
	struct census census = { 0 };
	(void)pthread_mutex_lock(&lock);
	for (int slot = 0; slot < RECORDINGS_MAX; slot++) {
		struct session *session = &sessions[slot];
		session->ending |= session->number && !recording_wanted(slot);
		census.total += session->number != 0;
		census.leaving += session->ending;
	}
	profilers_visit(census_add, &census);
	(void)pthread_mutex_unlock(&lock);
	return census;
}

static uint64_t upkeep(uint64_t now_ns)
{
	unsigned before = census_take().total;
	uint64_t due_ns = profilers_upkeep(now_ns);
	struct census census = census_take();
	for (int slot = 0; slot < RECORDINGS_MAX; slot++) {
		(void)pthread_mutex_lock(&lock);
		struct session session = sessions[slot];
		(void)pthread_mutex_unlock(&lock);
		if (session.ending && !census.in_slot[slot]) {
			registry_disable(slot);
			(void)pthread_mutex_lock(&lock);
			recording_close(slot);
			sessions[slot] = (struct session){ 0 };
			(void)pthread_mutex_unlock(&lock);
			census.total--;
		} else if (session.number && due_ns > now_ns + LEASE_CHECK_NS) {
			due_ns = now_ns + LEASE_CHECK_NS;
		}
	}
	// The listener may be waiting for a quiet spell.
	if (census.total < before)
		private_wake();
	return due_ns;
}

// The caller holds the lock.
static void profiler_dismiss(struct profiler *profiler, void *context)
{
	struct order *order = context;
	if (order->name[0] && !profiler_is_called(profiler, order->name))
		return;
	order->begun = true;
	atomic_store(&profiler->leaving, true);
	if (profiler->recording != NO_RECORDING)
		sessions[profiler->recording].ending = true;
	if (order->reply)
		cell_print(order->reply, profiler->name, '\n');
}

static void dismiss(struct order *order)
{
	(void)pthread_mutex_lock(&lock);
	profilers_visit(profiler_dismiss, order);
	for (struct session *session = sessions; session < sessions + RECORDINGS_MAX; session++) {
		char name[32];
		(void)snprintf(name, sizeof(name), RECORDING_PREFIX "%u", session->number);
		if (!session->number || (order->name[0] && strcasecmp(order->name, name) != 0))
			continue;
		order->begun = session->ending = true;
		if (order->reply)
			cell_print(order->reply, name, '\n');
	}
	(void)pthread_mutex_unlock(&lock);
}

bool host_detach(struct job *job, bool last_try)
{
	struct order *order = (struct order *)job;
	if (!order->begun)
		dismiss(order);
	if (!order->begun) {
		if (order->name[0])
			(void)refuse(&order->outcome, HR_NOT_FOUND,
				     "nothing called '%s' is attached", order->name);
		return true;
	}
	(void)upkeep(clock_now_ns());
	bool gone = !census_take().leaving;
	if (!gone && last_try)
		(void)refuse(&order->outcome, HR_DETACHING,
			     "a thread is still inside the profiler, which goes when that returns");
	return gone || last_try;
}

static bool exit_face(struct job *job, bool last_try)
{
	(void)job;
	profilers_face_exit();
	(void)upkeep(clock_now_ns());
	return !census_take().leaving || last_try;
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
	static struct order order = { .job = { host_detach, .done = 1 }, .name = "" };
	order_await(&order);
}

void host_abandon(void)
{
	struct order order = { .name = "" };
	uint64_t deadline_ns = clock_now_ns() + CLEAR_PATIENCE_NS;
	while (!host_detach(&order.job, clock_now_ns() >= deadline_ns))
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
	worker_run(upkeep);
}

bool host_is_idle(void)
{
	return !census_take().total;
}

// The caller holds the lock.
static void profiler_describe(struct profiler *profiler, void *out)
{
	char id[GUID_TEXT_SIZE];
	guid_format(&profiler->id, id);
	cell_print(out, "profiler", '\t');
	cell_print(out, profiler->name, '\t');
	cell_print(out, id, '\t');
	cell_print(out, profiler->path, '\t');
	cell_print(out, atomic_load(&profiler->leaving) ? "detaching" : "active", '\t');
	if (profiler->recording != NO_RECORDING)
		(void)fprintf(out, RECORDING_PREFIX "%u", sessions[profiler->recording].number);
	(void)fputc('\n', out);
}

void host_describe(FILE *out)
{
	(void)pthread_mutex_lock(&lock);
	for (struct session *session = sessions; session < sessions + RECORDINGS_MAX; session++)
		if (session->number)
			(void)fprintf(out, "recording\t" RECORDING_PREFIX "%u\t%s\n",
				      session->number,
				      session->ending				    ? "ending"
				      : session->enabled && !session->profilers_due ? "active"
										    : "starting");
	profilers_visit(profiler_describe, out);
	(void)pthread_mutex_unlock(&lock);
	registry_describe(out);
}

void host_forget(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	memset(sessions, 0, sizeof(sessions));
	worker_forget();
	profilers_forget();
	recording_forget_all();
}
