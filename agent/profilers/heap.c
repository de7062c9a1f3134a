// The heap profiler: writes Profattach.Heap "alloc" and "free" events. Client data: heap-sample=N
#include "agent/profilers/setting.h"

#include <profattach/profiler.h>
#include <stdatomic.h>

static const struct profattach_host *host;
static struct profattach_event alloc_event, free_event;
static atomic_bool seen_any;

static void on_alloc(const struct profattach_allocation *allocation)
{
	if (!atomic_load_explicit(&seen_any, memory_order_relaxed))
		atomic_store_explicit(&seen_any, true, memory_order_relaxed);
	const uint64_t fields[] = { (uintptr_t)allocation->address, allocation->size,
				    allocation->weight };
	host->event_write(&alloc_event, fields, sizeof(fields), allocation->frames,
			  allocation->frame_count, 0);
}

static void on_free(const void *address)
{
	const uint64_t field = (uintptr_t)address;
	host->event_write(&free_event, &field, sizeof(field), NULL, 0, 0);
}

static bool events_register(uint32_t flags)
{
	static const struct profattach_provider_info heap = { .size = sizeof(heap),
							      .name = "Profattach.Heap" };
	static const struct profattach_field fields[] = { { "Address", PROFATTACH_TYPE_U64 },
							  { "Size", PROFATTACH_TYPE_U64 },
							  { "Weight", PROFATTACH_TYPE_U64 } };
	struct profattach_event_info alloc_info = { .size = sizeof(alloc_info),
						    .id = 1,
						    .name = "alloc",
						    .flags = flags,
						    .field_count = 3,
						    .fields = fields };
	struct profattach_event_info free_info = alloc_info;
	free_info.id = 2;
	free_info.name = "free";
	free_info.field_count = 1;
	struct profattach_provider *provider = host->provider_register(host, &heap);
	return provider && host->event_register(provider, &free_info, &free_event) &&
	       host->event_register(provider, &alloc_info, &alloc_event);
}

static int attach(const struct profattach_host *given, const void *data, size_t size)
{
	(void)size;
	host = given;
	uint64_t mean_bytes = setting_read(data, "heap-sample=");
	if (!events_register(mean_bytes == 1 ? PROFATTACH_EVENT_LOSSLESS : 0)) {
		host->error(host, "cannot register its events");
		return 1;
	}
	return host->watch_heap(host, mean_bytes, on_alloc, on_free);
}

static void detach(void)
{
	if (!atomic_load(&seen_any))
		host->note(
			host,
			"heap: no allocation was recorded; the program allocated too little for a "
			"sample, or only from an allocator of its own");
}

PROFATTACH_PROFILER(.id = "9d4e61b7-52c8-4a3f-8e07-b1f6a2c35d84", .name = "heap", .attach = attach,
		    .detach = detach, .flags = PROFATTACH_STAY_AT_EXIT);
