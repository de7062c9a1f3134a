// The providers and events of this process, and which recordings want each of them.
#pragma once

#include "common/recording.h"

#include <profattach/events.h>
#include <stdio.h>

// Switches on for the slot what the filters select, now and as providers register. This and
// registry_disable run providers' callbacks, so they belong on a thread with the program's
// descriptor table.
bool registry_enable(int slot, const struct provider_filter *filters, size_t count);
void registry_disable(int slot);

// Switches on every event of the provider for the slot, whatever the filters, until disabled.
void registry_bind(struct profattach_provider *provider, int slot);

// The lines of the status reply for each provider and its events, with tabs between the columns:
//   provider NAME GUID ENABLED(0|1)
//   event NAME ID VERSION LEVEL KEYWORDS(hex) ENABLED(0|1)
void registry_describe(FILE *out);

// Around fork, on the forking thread. The child has every event off.
void registry_before_fork(void);
void registry_after_fork(bool in_child);
