// Somewhere for the bytes of a trace to go: a file, a reader, or a stage on the way to one.
#pragma once

#include "trigger/base/error.h"

#include <stddef.h>

struct sink {
	bool (*write)(void *context, const void *data, size_t size, struct profattach_error *err);
	void *context;
};
