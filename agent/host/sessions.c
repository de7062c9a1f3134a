// Ties profilers to recordings, and ends both when asked or when the trigger has gone.
#include "agent/host/sessions.h"

#include "agent/events/registry.h"
#include "agent/guest/private.h"
#include "agent/host/profilers.h"
#include "agent/record/recording.h"
#include "common/cell.h"
#include "common/clock.h"

#include <pthread.h>
#include <string.h>

#define LEASE_CHECK_NS (100 * NS_PER_MS)

// Lock order: this, then the profilers' lock. It also makes recording.h one thread's at a time.
static pthread_mutex_t lock;
static struct session {
	uint32_t number; // 0 while the slot is free.
	uint32_t profilers_due;
	bool enabled, ending;
} sessions[RECORDINGS_MAX];
static uint32_t last_number;

uint32_t session_open(int buffers_fd, int lease_fd, uint32_t profiler_count, const char **why_out)
{
	(void)pthread_mutex_lock(&lock);
	int slot = recording_open(buffers_fd, lease_fd, why_out);
	uint32_t number = slot >= 0 ? ++last_number : 0;
	if (slot >= 0)
		sessions[slot] = (struct session){ number, profiler_count };
	(void)pthread_mutex_unlock(&lock);
	return number;
}

int session_slot(uint32_t number)
{
	int found = NO_RECORDING;
	(void)pthread_mutex_lock(&lock);
	for (int slot = 0; number && slot < RECORDINGS_MAX; slot++)
		if (sessions[slot].number == number && !sessions[slot].ending)
			found = slot;
	(void)pthread_mutex_unlock(&lock);
	return found;
}

void session_note_enabled(int slot, bool enabled)
{
	(void)pthread_mutex_lock(&lock);
	sessions[slot].enabled = enabled;
	sessions[slot].ending |= !enabled;
	(void)pthread_mutex_unlock(&lock);
}

void session_note_profiler(int slot)
{
	(void)pthread_mutex_lock(&lock);
	if (sessions[slot].profilers_due)
		sessions[slot].profilers_due--;
	(void)pthread_mutex_unlock(&lock);
}

struct dismissal {
	const char *name;
	FILE *reply;
	bool any;
};

static void dismissal_note(struct dismissal *dismissal, const char *name)
{
	dismissal->any = true;
	if (dismissal->reply)
		cell_print(dismissal->reply, name, '\n');
}

// The caller holds the lock.
static void profiler_dismiss(struct profiler *profiler, void *context)
{
	struct dismissal *dismissal = context;
	if (dismissal->name[0] && !profiler_is_called(profiler, dismissal->name))
		return;
	atomic_store(&profiler->leaving, true);
	if (profiler->recording != NO_RECORDING)
		sessions[profiler->recording].ending = true;
	dismissal_note(dismissal, profiler->name);
}

bool sessions_dismiss(const char *name, FILE *reply)
{
	struct dismissal dismissal = { name, reply };
	(void)pthread_mutex_lock(&lock);
	profilers_visit(profiler_dismiss, &dismissal);
	for (struct session *session = sessions; session < sessions + RECORDINGS_MAX; session++) {
		char own_name[32];
		(void)snprintf(own_name, sizeof(own_name), RECORDING_PREFIX "%u", session->number);
		if (!session->number || (name[0] && strcasecmp(name, own_name) != 0))
			continue;
		session->ending = true;
		dismissal_note(&dismissal, own_name);
	}
	(void)pthread_mutex_unlock(&lock);
	return dismissal.any;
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

uint64_t sessions_upkeep(uint64_t now_ns)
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

bool sessions_settle(void)
{
	(void)sessions_upkeep(clock_now_ns());
	return !census_take().leaving;
}

bool sessions_are_idle(void)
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

void sessions_describe(FILE *out)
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
}

void sessions_forget(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	memset(sessions, 0, sizeof(sessions));
	recording_forget_all();
}
