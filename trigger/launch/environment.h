// The environment that gives a program the agent.
#pragma once

#include "trigger/base/bytes.h"
#include "trigger/base/error.h"

// Zero is a valid empty value.
struct environment {
	struct bytes entries; // char *, each its own allocation, and then NULL.
};

#define SCOPED_ENVIRONMENT SCOPED(environment_release)

// Copies `base`, which ends in NULL.
bool environment_create(struct environment *environment, char *const *base,
			struct profattach_error *err);
void environment_release(struct environment *environment);

// "" when absent. It lasts until that name is set.
const char *environment_get(const struct environment *environment, const char *name);

// Sets "NAME=VALUE".
bool environment_put(struct environment *environment, const char *entry,
		     struct profattach_error *err);

// Adds the agent to what is preloaded.
bool environment_preload(struct environment *environment, struct profattach_error *err);

char **environment_entries(const struct environment *environment);
