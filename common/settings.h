// How the agent's environment variables are read, by the agent and by the trigger.
#pragma once

#include <stdbool.h>
#include <string.h>

// Whether this value of PROFATTACH_DISABLE, which may be NULL, switches the agent off.
static inline bool setting_disables(const char *value)
{
	return value && *value && strcmp(value, "0") != 0 && strcasecmp(value, "false") != 0 &&
	       strcasecmp(value, "no") != 0;
}
