// Attaches CLR profilers, and finds those that are attached.
#pragma once

#include "trigger/target/target.h"

// What the name of a staged copy starts with; STAGED_TAG_LENGTH letters and a dash follow.
#define STAGED_PREFIX "profattach-"

enum {
	STAGED_TAG_LENGTH = 8
};

bool dotnet_attach(const struct target *target, const struct attach_options *options,
		   const struct operation *operation, struct profattach_error *err);

// Appends a status line for each profiler library that the process has loaded.
void dotnet_list_profilers(const struct target *target, struct bytes *lines);
