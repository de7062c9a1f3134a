// Keeps each registered event's switch in step with the recordings, and tells providers of them.
#include "agent/events/registry.h"
#include "agent/events/filters.h"
#include "agent/events/listing.h"
#include "agent/events/provider_guid.h"
#include "agent/record/recording.h"
#include "common/futex.h"
#include "common/scope.h"
#include "common/sized.h"

#define FORK_PATIENCE_NS (250 * NS_PER_MS)

static struct {
	pthread_mutex_t lock; // A leaf, but for malloc's. Never held during a callback.
	struct profattach_provider *providers;
	struct {
		struct filters filters;
		uint64_t serial; // 0 when there is no recording, or it is stopping.
	} recordings[RECORDINGS_MAX];
	uint32_t slots_used; // A bit for each that has filters or a bound provider.
	uint64_t serials;
	atomic_uint calls_ended;
} registry = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void registry_unlock(const int *guard)
{
	(void)guard;
	pthread_mutex_unlock(&registry.lock);
}
#define LOCKED                                                                                     \
	SCOPED(registry_unlock)                                                                    \
	__attribute__((unused)) int guard = pthread_mutex_lock(&registry.lock)

static void entry_refresh(const struct profattach_provider *provider, const struct entry *entry)
{
	const struct event_type *type = entry->type;
	uint32_t enabled = 0;
	for (int slot = 0; slot < RECORDINGS_MAX; slot++) {
		if (provider->exclusive ? provider->bound & 1U << slot
					: filters_select(&registry.recordings[slot].filters,
							 provider->name, &provider->guid, type)) {
			recording_describe(slot, type->number, type->row, type->row_size);
			enabled |= 1U << slot;
		}
	}
	// Release: a writer that sees a bit also sees the handle, the slot and its catalog.
	__atomic_store_n(&entry->event->enabled, enabled, __ATOMIC_RELEASE);
}

static void provider_refresh(const struct profattach_provider *provider)
{
	for (const struct entry *entry = provider->entries; entry; entry = entry->next)
		entry_refresh(provider, entry);
}

// The serial of the slot's recording if that asks for the provider; otherwise 0.
static uint64_t provider_wanted(const struct profattach_provider *provider, int slot,
				struct provider_filter *filter_out)
{
	uint64_t serial = registry.recordings[slot].serial;
	bool named = serial && !provider->exclusive &&
		     filters_merge(&registry.recordings[slot].filters, provider->name,
				   &provider->guid, filter_out);
	return named ? serial : 0;
}

// Makes one call that the provider is owed, and gives up the lock for it. The provider may be gone
// afterwards, as `*gone_out` says. False when none is owed, or another call is in progress: its
// thread makes the rest.
static bool provider_call(struct profattach_provider *provider, bool *gone_out)
{
	if (!provider->callback || provider->calling)
		return false;
	struct provider_filter filter;
	uint64_t serial = 0;
	int slot = 0;
	while (slot < RECORDINGS_MAX &&
	       (serial = provider_wanted(provider, slot, &filter)) == provider->told[slot])
		slot++;
	if (slot == RECORDINGS_MAX)
		return false;

	struct profattach_provider_change change = { sizeof(change), .arguments = "" };
	change.starting = !provider->told[slot];
	provider->told[slot] = change.starting ? serial : 0;
	if (change.starting) {
		change.level = filter.level;
		change.keywords = filter.keywords;
		change.arguments = filter.arguments;
	}
	for (int other = 0; other < RECORDINGS_MAX; other++)
		change.enabled |= provider->told[other] != 0;

	profattach_provider_callback *callback = provider->callback;
	void *context = provider->context;
	provider->calling = true;
	provider->caller = pthread_self();
	pthread_mutex_unlock(&registry.lock);
	callback(&change, context);
	pthread_mutex_lock(&registry.lock);
	provider->calling = false;
	atomic_fetch_add(&registry.calls_ended, 1);
	futex_wake(&registry.calls_ended);
	*gone_out = provider->delete_deferred;
	if (provider->delete_deferred)
		free(provider);
	return true;
}

static void providers_call(void)
{
	for (struct profattach_provider *provider = registry.providers; provider;) {
		bool gone;
		// The list may change during a call, so the search starts again.
		provider = provider_call(provider, &gone) ? registry.providers : provider->next;
	}
}

// Removes the callback, and waits for a call on another thread to return.
static void provider_silence(struct profattach_provider *provider)
{
	provider->callback = NULL;
	while (provider->calling && !pthread_equal(provider->caller, pthread_self())) {
		unsigned ended = atomic_load(&registry.calls_ended);
		pthread_mutex_unlock(&registry.lock);
		futex_wait(&registry.calls_ended, ended, FUTEX_FOREVER);
		pthread_mutex_lock(&registry.lock);
		provider->callback = NULL;
	}
	memset(provider->told, 0, sizeof(provider->told));
}

struct profattach_provider *
profattach_provider_register(const struct profattach_provider_info *given)
{
	struct profattach_provider_info info;
	struct guid guid;
	if (!given || !sized_copy(&info, sizeof(info), given) || !info.name || !info.name[0] ||
	    (info.guid && !guid_parse(info.guid, &guid))) {
		errno = EINVAL;
		return NULL;
	}
	size_t name_size = strlen(info.name) + 1;
	struct profattach_provider *provider = calloc(1, sizeof(*provider) + name_size);
	if (!provider)
		return NULL;
	memcpy(provider->name, info.name, name_size);
	provider->guid = info.guid ? guid : provider_guid_derive(info.name);
	provider->entries_end = &provider->entries;

	LOCKED;
	provider->next = registry.providers;
	registry.providers = provider;
	return provider;
}

bool profattach_event_register(struct profattach_provider *provider,
			       const struct profattach_event_info *given,
			       struct profattach_event *event)
{
	struct profattach_event_info info;
	LOCKED;
	if (!provider || !event || event->handle || !given ||
	    !sized_copy(&info, sizeof(info), given) ||
	    info.flags & ~(uint32_t)(PROFATTACH_EVENT_LOSSLESS | PROFATTACH_EVENT_STACK)) {
		errno = EINVAL;
		return false;
	}
	const struct event_type *type = event_type_intern(provider->name, &provider->guid, &info);
	struct entry *entry = type ? malloc(sizeof(*entry)) : NULL;
	if (!entry)
		return false;
	*entry = (struct entry){ .event = event, .type = type };
	*provider->entries_end = entry;
	provider->entries_end = &entry->next;
	__atomic_store_n(&event->handle, type->number | info.flags << HANDLE_FLAGS_SHIFT,
			 __ATOMIC_RELAXED);
	entry_refresh(provider, entry);
	return true;
}

void profattach_provider_set_callback(struct profattach_provider *provider,
				      profattach_provider_callback *callback, void *context)
{
	if (!provider)
		return;
	LOCKED;
	provider_silence(provider);
	provider->callback = callback;
	provider->context = context;
	for (bool gone = false; !gone && provider_call(provider, &gone);)
		;
}

void profattach_provider_unregister(struct profattach_provider *provider)
{
	if (!provider)
		return;
	LOCKED;
	provider_silence(provider);
	struct profattach_provider **link = &registry.providers;
	while (*link != provider)
		link = &(*link)->next;
	*link = provider->next;
	for (struct entry *entry = provider->entries, *next; entry; entry = next) {
		next = entry->next;
		__atomic_store_n(&entry->event->enabled, 0, __ATOMIC_RELAXED);
		__atomic_store_n(&entry->event->handle, 0, __ATOMIC_RELAXED);
		free(entry);
	}
	provider->delete_deferred = provider->calling;
	if (!provider->calling)
		free(provider);
}

bool registry_enable(int slot, const struct provider_filter *filters, size_t count)
{
	struct provider_filter *copy = calloc(count + 1, sizeof(*copy));
	if (!copy)
		return false;
	for (size_t i = 0; i < count; i++) {
		copy[i] = filters[i];
		copy[i].pattern[PROVIDER_PATTERN_SIZE - 1] = '\0';
		copy[i].arguments[PROVIDER_ARGUMENTS_SIZE - 1] = '\0';
	}
	LOCKED;
	free(registry.recordings[slot].filters.items);
	registry.recordings[slot].filters = (struct filters){ copy, count };
	registry.recordings[slot].serial = ++registry.serials;
	registry.slots_used |= 1U << slot;
	for (struct profattach_provider *each = registry.providers; each; each = each->next)
		provider_refresh(each);
	providers_call();
	return true;
}

static void slot_switch_off(int slot)
{
	registry.recordings[slot].filters = (struct filters){ 0 };
	registry.slots_used &= ~(1U << slot);
	registry.recordings[slot].serial = 0;
	for (struct profattach_provider *each = registry.providers; each; each = each->next) {
		each->bound &= ~(1U << slot);
		for (const struct entry *entry = each->entries; entry; entry = entry->next)
			__atomic_fetch_and(&entry->event->enabled, ~(1U << slot), __ATOMIC_RELAXED);
	}
}

void registry_disable(int slot)
{
	LOCKED;
	// The callbacks come first, so that what they write still reaches the recording.
	registry.recordings[slot].serial = 0;
	providers_call();
	struct provider_filter *filters = registry.recordings[slot].filters.items;
	slot_switch_off(slot);
	free(filters);
}

void registry_bind(struct profattach_provider *provider, int slot)
{
	LOCKED;
	provider->exclusive = true;
	provider->bound |= 1U << slot;
	registry.slots_used |= 1U << slot;
	provider_refresh(provider);
}

void registry_describe(FILE *out)
{
	LOCKED;
	for (const struct profattach_provider *each = registry.providers; each; each = each->next) {
		struct provider_filter filter;
		bool enabled = each->bound;
		for (int slot = 0; slot < RECORDINGS_MAX; slot++)
			enabled |= provider_wanted(each, slot, &filter) != 0;
		if (!listing_has_later_twin(each))
			listing_print(out, registry.providers, each, enabled);
	}
}

static _Thread_local bool locked_for_fork;

// An allocator whose own fork handler has run keeps the lock's holder waiting until after the fork.
// The registry is whole wherever it allocates, so the fork may then go ahead.
void registry_before_fork(void)
{
	if ((locked_for_fork = pthread_mutex_trylock(&registry.lock) == 0))
		return;
	struct timespec deadline = clock_timespec(clock_now_ns() + FORK_PATIENCE_NS);
	locked_for_fork = pthread_mutex_clocklock(&registry.lock, CLOCK_MONOTONIC, &deadline) == 0;
}

void registry_after_fork(bool in_child)
{
	if (!in_child) {
		if (locked_for_fork)
			pthread_mutex_unlock(&registry.lock);
		return;
	}
	registry.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	// The filters are not freed, as the allocator's handler may not have run yet.
	for (int slot = 0; slot < RECORDINGS_MAX; slot++)
		if (registry.slots_used & 1U << slot)
			slot_switch_off(slot);
	for (struct profattach_provider *each = registry.providers; each; each = each->next)
		if (each->calling && !pthread_equal(each->caller, pthread_self()))
			each->calling = false;
}
