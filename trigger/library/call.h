// What every function of the library starts with.
#pragma once

#include "trigger/base/operation.h"

struct call {
	struct profattach_control control;
	struct operation operation;
};

bool call_begin(struct call *call, const struct profattach_control *control,
		struct profattach_error *err);

// Tells the caller's callback and descriptor. `call` is a struct call.
void call_tell(const struct profattach_progress *progress, void *call);

// Copies a struct that states its size into this build's form of it.
bool sized_take(void *known, size_t known_size, const void *given, const char *name,
		struct profattach_error *err);
#define SIZED_TAKE(known, given, err) sized_take(&(known), sizeof(known), given, #given, err)

// False, naming the field, when it is NULL or has a flag other than the `allowed` ones.
bool call_requires(const void *value, const char *name, struct profattach_error *err);
bool call_allows(uint32_t flags, uint32_t allowed, struct profattach_error *err);
