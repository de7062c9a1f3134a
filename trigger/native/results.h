// The agent's result codes, in words.
#pragma once

#include "trigger/base/error.h"

#include <stdint.h>

// Fills *err and is false. `text` is the agent's own account, or NULL.
bool fail_result(uint32_t result, const char *text, struct profattach_error *err);
