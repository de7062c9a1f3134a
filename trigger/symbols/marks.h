// What the made-up frames of common/stack.h are called.
#pragma once

#include "common/stack.h"

#include <stddef.h>

// NULL for any other address.
static inline const char *mark_name(uint64_t address)
{
	switch (address) {
	case STACK_MARK_CUT:
		return "[cut]";
	case STACK_MARK_TOO_DEEP:
		return "[too deep]";
	case STACK_MARK_UNSAMPLED:
		return "[unsampled]";
	default:
		return NULL;
	}
}
