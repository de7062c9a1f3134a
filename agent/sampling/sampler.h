// Samples the CPU time of every thread, for up to SAMPLERS_MAX profilers at once.
#pragma once

#include <profattach/profiler.h>

struct sampler;

// Takes a sampler that does not run yet. Returns 0 or an errno value.
int sampler_create(uint32_t hz, void (*on_sample)(const struct profattach_sample *sample),
		   struct sampler **sampler_out);
void sampler_start(struct sampler *sampler);

// Reports, on the calling thread, the CPU time that no sample will see. With `ending`, no sample
// is expected any more. Returns the number of threads that it looked at.
size_t sampler_settle(struct sampler *sampler, bool ending);

// Stops it. True once no thread is inside its callback, and it is gone; until then, call again.
bool sampler_destroy(struct sampler *sampler);

// For the listener thread: gives new threads their clocks. Returns when to call again.
uint64_t samplers_follow_threads(uint64_t now_ns);

// For the listener thread, as it ends: closes what is in its descriptor table.
void samplers_drop_descriptors(void);

// Stops every clock, for when the agent's threads are gone and cannot come back.
void samplers_abandon(void);

void samplers_forget(void);
