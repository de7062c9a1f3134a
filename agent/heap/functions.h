// The functions through which programs allocate.
#pragma once

#include "agent/heap/hooks.h"

// The names are arrays, so that an idle agent has no pointers to relocate.
struct function {
	char name[47];
	uint8_t shape;
};

// Ends with an empty name.
extern const struct function heap_functions[];

static inline bool function_is_operator(const struct function *function)
{
	return function->name[0] == '_' && function->name[1] == 'Z';
}
