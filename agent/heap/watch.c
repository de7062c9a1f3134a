// Starts and ends a watch on the heap.
#include "agent/heap/watch.h"

#include "agent/guest/scratch.h"
#include "agent/heap/executable.h"
#include "agent/heap/patch.h"
#include "agent/heap/poisson.h"
#include "agent/heap/state.h"
#include "common/sparse.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum {
	MEAN_BYTES_DEFAULT = 64 << 10
};

static unsigned kinds_noted;

static bool state_map(void)
{
	struct heap_state *state = sparse_map(sizeof(*state));
	if (!state)
		return false;
	// No fork handler could do this: those that run before it may allocate.
	if (madvise(state, sizeof(*state), MADV_WIPEONFORK) != 0) {
		(void)munmap(state, sizeof(*state));
		return false;
	}
	heap_state = state;
	return true;
}

static void findings_note(const struct profattach_host *host, const struct findings *findings)
{
	// Each kind is told once, as a program may load the same library again and again.
	const char *const texts[] = { findings->obstacle, findings->unseen, findings->late };
	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++) {
		if (!texts[i][0] || kinds_noted & 1U << i)
			continue;
		kinds_noted |= 1U << i;
		host->note(host, "heap: %s", texts[i]);
	}
}

int heap_watch_create(const struct profattach_host *host, uint64_t mean_bytes,
		      void (*on_alloc)(const struct profattach_allocation *allocation),
		      void (*on_free)(const void *address))
{
	struct dl_find_object agent;
	if ((!heap_state && !state_map()) || _dl_find_object(&heap_state, &agent) != 0) {
		host->error(host, "cannot map its tables: %m");
		return ENOMEM;
	}
	struct heap_state *state = heap_state;
	if (state->on_alloc) {
		host->error(host, "another profiler is watching the heap");
		return EBUSY;
	}
	state->agent.start = (uintptr_t)agent.dlfo_map_start;
	state->agent.size = (uintptr_t)agent.dlfo_map_end - state->agent.start;

	struct findings findings = { 0 };
	executable_examine(&findings);
	if (!findings.obstacle[0])
		patch_apply(&findings);
	if (findings.obstacle[0]) {
		patch_revert();
		host->error(host, "%s", findings.obstacle);
		return ENOTSUP;
	}
	kinds_noted = 0;
	findings_note(host, &findings);
	state->mean_bytes = !mean_bytes			    ? MEAN_BYTES_DEFAULT
			    : mean_bytes > POISSON_MEAN_MAX ? POISSON_MEAN_MAX
							    : mean_bytes;
	state->seed = scratch_random();
	state->on_alloc = on_alloc;
	state->on_free = on_free;
	if (mean_bytes == 1)
		memset(state->scratch.sampled.taken, SAMPLED_ANY, SAMPLED_BUCKETS);
	return 0;
}

// Only now that every free is hooked, or the first blocks would look like leaks.
void heap_watch_start(void)
{
	static unsigned watches;
	atomic_store(&heap_state->watch, ++watches);
}

void heap_watch_upkeep(const struct profattach_host *host)
{
	struct findings findings = { 0 };
	patch_refresh(&findings);
	findings_note(host, &findings);
}

bool heap_watch_destroy(void)
{
	struct heap_state *state = heap_state;
	atomic_store(&state->watch, 0);
	for (size_t i = 0; i < HEAP_DOORS; i++)
		if (atomic_load(&state->doors[i].inside))
			return false;
	patch_revert();
	// Locked memory cannot be given back.
	if (madvise(&state->scratch, sizeof(state->scratch), MADV_DONTNEED) != 0)
		memset(&state->scratch, 0, sizeof(state->scratch));
	state->on_alloc = NULL;
	return true;
}
