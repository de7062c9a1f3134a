// Attaches profilers, runs their ticks, and unloads them once nothing is inside.
#include "agent/host/profilers.h"

#include "agent/guest/loader_gate.h"
#include "agent/heap/watch.h"
#include "common/futex.h"
#include "common/scope.h"

#include <pthread.h>
#include <string.h>

enum {
	PROFILERS_MAX = 16
};
#define SETTLE_INTERVAL_NS (100 * NS_PER_MS)
#define SETTLE_PAUSE_PER_THREAD_NS (200 * NS_PER_US)
#define QUIESCE_RETRY_NS NS_PER_MS

// The C++ ABI's atexit, whose entries can be taken back.
int __cxa_atexit(void (*handler)(void *), void *argument, void *owner);
void __cxa_finalize(void *owner);

static struct profiler slots[PROFILERS_MAX];
static pthread_mutex_t lock; // Held to change `listed`, and by other threads to read the slots.
static bool listed[PROFILERS_MAX];
static atomic_bool frozen;
static uint64_t next_settle_ns;
static void (*exit_handler)(void);
static _Thread_local bool finalizing;

static void listed_set(const struct profiler *profiler, bool value)
{
	(void)pthread_mutex_lock(&lock);
	listed[profiler - slots] = value;
	(void)pthread_mutex_unlock(&lock);
}

void profilers_visit(void (*visit)(struct profiler *profiler, void *context), void *context)
{
	(void)pthread_mutex_lock(&lock);
	for (size_t i = 0; i < PROFILERS_MAX; i++)
		if (listed[i])
			visit(&slots[i], context);
	(void)pthread_mutex_unlock(&lock);
}

bool profiler_is_called(const struct profiler *profiler, const char *name)
{
	struct guid id;
	return strcasecmp(name, profiler->name) == 0 || strcmp(name, profiler->path) == 0 ||
	       strcmp(basename(name), basename(profiler->path)) == 0 ||
	       (guid_parse(name, &id) && guid_equal(&id, &profiler->id));
}

static void at_exit(void *unused)
{
	(void)unused;
	if (!finalizing)
		exit_handler();
}

// The list of exit handlers has a lock that a forked child would inherit held.
static bool exit_handler_add(struct profiler *profiler)
{
	loader_gate_enter();
	errno = 0;
	bool added = __cxa_atexit(at_exit, NULL, profiler) == 0;
	loader_gate_leave();
	return added;
}

static void slot_free(struct profiler *profiler)
{
	if (profiler->handle && !atomic_load(&frozen))
		library_unload(profiler->handle);
	finalizing = true;
	loader_gate_enter();
	__cxa_finalize(profiler);
	loader_gate_leave();
	finalizing = false;
	listed_set(profiler, false);
	free(profiler->path);
	profiler->handle = NULL;
}

static bool unload_if_quiet(struct profiler *profiler)
{
	if (!services_quiesce(profiler))
		return false;
	if (profiler->accepted && profiler->entry->detach)
		profiler->entry->detach();
	services_withdraw(profiler);
	slot_free(profiler);
	return true;
}

static bool is_new(const struct guid *id, const char *path, struct outcome *outcome)
{
	for (size_t i = 0; i < PROFILERS_MAX; i++) {
		const struct profiler *other = &slots[i];
		if (!listed[i] || (!guid_equal(id, &other->id) && strcmp(path, other->path) != 0))
			continue;
		if (atomic_load(&other->leaving))
			return refuse(outcome, HR_DETACHING, "profiler '%s' is still detaching",
				      other->name);
		return refuse(outcome, HR_ALREADY_ACTIVE, "profiler '%s' is already active",
			      other->name);
	}
	return true;
}

static bool identify(struct profiler *profiler, const struct attachment *attachment,
		     struct outcome *outcome)
{
	const struct profattach_profiler *entry = profiler->entry;
	if (entry->size < sizeof(*entry) || !entry->attach || !entry->name || !entry->name[0] ||
	    !entry->id || !guid_parse(entry->id, &profiler->id) || guid_is_zero(&profiler->id))
		return refuse(
			outcome, HR_NOT_ATTACHABLE,
			"%s is not a profiler: it needs a name, an attach function, and a GUID "
			"as its id",
			attachment->path);
	(void)snprintf(profiler->name, sizeof(profiler->name), "%s", entry->name);
	if (!guid_is_zero(&attachment->id) && !guid_equal(&attachment->id, &profiler->id)) {
		char wanted[GUID_TEXT_SIZE], found[GUID_TEXT_SIZE];
		guid_format(&attachment->id, wanted);
		guid_format(&profiler->id, found);
		return refuse(outcome, HR_WRONG_ID, "%s has the GUID %s, not %s", attachment->path,
			      found, wanted);
	}
	return is_new(&profiler->id, attachment->path, outcome);
}

// glibc takes no more exit handlers once it has run them.
static bool refuse_unready(struct outcome *outcome)
{
	return atomic_load(&frozen) || errno != ENOMEM
		       ? refuse(outcome, HR_EXITING, "the process is exiting")
		       : refuse(outcome, HR_NO_RESOURCES, "the process is out of memory");
}

static bool load(struct profiler *profiler, const struct attachment *attachment,
		 struct outcome *outcome)
{
	// Exit handlers run last-in first-out: the first of these covers the load, and the second
	// comes ahead of the destructors that the load registers.
	if (!profiler->path || !exit_handler_add(profiler))
		return refuse_unready(outcome);
	profiler->handle =
		library_load(attachment->copy, attachment->path, &profiler->entry, outcome);
	if (!profiler->handle)
		return false;
	if (!exit_handler_add(profiler) || atomic_load(&frozen))
		return refuse_unready(outcome);
	return identify(profiler, attachment, outcome);
}

bool profilers_attach(const struct attachment *attachment, struct outcome *outcome)
{
	if (atomic_load(&frozen))
		return refuse(outcome, HR_EXITING, "the process is exiting");
	if (!is_new(&attachment->id, attachment->path, outcome))
		return false;
	struct profiler *profiler = slots;
	while (profiler < slots + PROFILERS_MAX && profiler->handle)
		profiler++;
	if (profiler == slots + PROFILERS_MAX)
		return refuse(outcome, HR_NO_RESOURCES,
			      "%d profilers are attached, which is the limit", PROFILERS_MAX);
	*profiler = (struct profiler){ .path = strdup(attachment->path),
				       .recording = attachment->recording };
	if (!load(profiler, attachment, outcome)) {
		slot_free(profiler);
		return false;
	}

	struct outcome refusal = { 0 };
	services_provide(profiler);
	profiler->refusal = &refusal;
	int status =
		profiler->entry->attach(&profiler->host, attachment->data, attachment->data_size);
	profiler->refusal = NULL;
	profiler->accepted = status == 0;
	if (!profiler->accepted) {
		if (!refusal.text[0])
			(void)refuse(&refusal, 0, "its attach function returned %d", status);
		(void)refuse(outcome, HR_PROFILER_REFUSED, "profiler '%s' refused: %s",
			     profiler->name, refusal.text);
		atomic_store(&profiler->leaving, true);
	}
	listed_set(profiler, true);
	if (profiler->accepted && profiler->sampler)
		sampler_start(profiler->sampler);
	if (profiler->accepted && profiler->watches_heap)
		heap_watch_start();
	if (profiler->accepted)
		return true;
	(void)unload_if_quiet(profiler);
	return false;
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

uint64_t profilers_upkeep(uint64_t now_ns)
{
	bool settling = now_ns >= next_settle_ns;
	if (settling)
		next_settle_ns = now_ns + SETTLE_INTERVAL_NS;
	uint64_t due_ns = FUTEX_FOREVER;
	for (struct profiler *profiler = slots; profiler < slots + PROFILERS_MAX; profiler++) {
		if (!profiler->handle)
			continue;
		if (atomic_load(&profiler->leaving)) {
			if (!unload_if_quiet(profiler))
				due_ns = earlier(due_ns, now_ns + QUIESCE_RETRY_NS);
			continue;
		}
		if (profiler->sampler && settling)
			next_settle_ns += SETTLE_PAUSE_PER_THREAD_NS *
					  sampler_settle(profiler->sampler, false);
		if (profiler->watches_heap && settling)
			heap_watch_upkeep(&profiler->host);
		if (profiler->sampler || profiler->watches_heap)
			due_ns = earlier(due_ns, next_settle_ns);
		if (profiler->tick && now_ns >= profiler->next_tick_ns) {
			// Ticks that were missed are not made up for.
			uint64_t late_ns = now_ns - profiler->next_tick_ns;
			profiler->next_tick_ns = now_ns + profiler->tick_interval_ns -
						 late_ns % profiler->tick_interval_ns;
			profiler->tick();
		}
		if (profiler->tick)
			due_ns = earlier(due_ns, profiler->next_tick_ns);
	}
	return due_ns;
}

void profilers_face_exit(void)
{
	for (struct profiler *profiler = slots; profiler < slots + PROFILERS_MAX; profiler++) {
		if (profiler->handle && !(profiler->entry->flags & PROFATTACH_STAY_AT_EXIT))
			atomic_store(&profiler->leaving, true);
		else if (profiler->handle && profiler->sampler)
			(void)sampler_settle(profiler->sampler, true);
	}
}

void profilers_freeze(void)
{
	atomic_store(&frozen, true);
}

void profilers_on_exit(void (*handler)(void))
{
	exit_handler = handler;
}

// The parent's profilers stay mapped in the child, but nothing calls them.
void profilers_forget(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	for (size_t i = 0; i < PROFILERS_MAX; i++) {
		if (!slots[i].handle)
			continue;
		slots[i].handle = NULL;
		listed[i] = false;
	}
	atomic_store(&frozen, false);
}
