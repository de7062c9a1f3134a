// The watch on the program's heap, which one profiler at a time can hold. Host thread only.
#pragma once

#include <profattach/profiler.h>

// Returns 0, or an errno value after giving the reason to host->error. No callback runs yet.
int heap_watch_create(const struct profattach_host *host, uint64_t mean_bytes,
		      void (*on_alloc)(const struct profattach_allocation *allocation),
		      void (*on_free)(const void *address));

void heap_watch_start(void);

// Call this now and then: it finds allocators that were loaded since.
void heap_watch_upkeep(const struct profattach_host *host);

// False while a thread is still inside a callback; call again.
bool heap_watch_destroy(void);
