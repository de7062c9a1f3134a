// A recording from its start to its finished file, as the command and the library both run it.
#pragma once

#include "trigger/driver/destination.h"
#include "trigger/launch/launch.h"

struct recording {
	const struct target *target; // One of these two.
	struct launch *launch;
	struct record_options options;
	struct destination destination;
	void (*on_progress)(const struct profattach_progress *progress, void *context);
	void *context;
	struct profattach_progress progress; // The newest.
};

bool recording_run(struct recording *recording, const struct operation *operation,
		   struct profattach_error *err);
