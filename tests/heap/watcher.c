// A profiler of a user's own on the allocation service. Its callbacks linger, allocate and spoil
// errno, and it aborts if one is running when it is detached.
#include <errno.h>
#include <profattach/profiler.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_int inside;

static void on_free(const void *address)
{
	(void)address;
	inside++;
	free(malloc(10));
	(void)sched_yield();
	errno = EILSEQ;
	inside--;
}

static void on_alloc(const struct profattach_allocation *allocation)
{
	if (allocation->weight < allocation->size || !allocation->frame_count)
		abort();
	on_free(allocation->address);
}

static int attach(const struct profattach_host *host, const void *data, size_t size)
{
	(void)size;
	return host->watch_heap(host, strtoull(data, NULL, 10), on_alloc, on_free);
}

static void detach(void)
{
	if (inside)
		abort();
}

PROFATTACH_PROFILER(.id = "0b6f3c1e-77a2-4d95-b3e8-2c41f09a6d57", .name = "watcher",
		    .attach = attach, .detach = detach);
