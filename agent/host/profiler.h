// One attached profiler, and the services that it gets.
#pragma once

#include "agent/host/outcome.h"
#include "agent/sampling/sampler.h"

enum {
	PROFILER_NAME_SIZE = 64,
	PROFILER_PROVIDERS_MAX = 16,
	NO_RECORDING = -1
};

struct profiler {
	struct profattach_host host; // First, so that a service finds the rest from it.
	atomic_bool leaving;

	// Only the host thread changes the rest.
	void *handle; // NULL while the slot is free.
	const struct profattach_profiler *entry;
	struct guid id;
	char name[PROFILER_NAME_SIZE];
	char *path;
	int recording; // A slot, or NO_RECORDING.
	bool accepted;

	struct outcome *refusal; // Set while its attach function runs.
	struct sampler *sampler;
	bool watches_heap;
	void (*tick)(void);
	uint64_t tick_interval_ns, next_tick_ns;
	struct profattach_provider *providers[PROFILER_PROVIDERS_MAX];
	size_t provider_count;
	struct profattach_event note;
	bool has_note;
};

// Fills profiler->host.
void services_provide(struct profiler *profiler);

// Ends the callbacks. False while a thread is still inside one; call again.
bool services_quiesce(struct profiler *profiler);

// Takes back what is left, after the profiler's detach function.
void services_withdraw(struct profiler *profiler);
