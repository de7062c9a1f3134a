// Finds the other files of the install tree, wherever that has been moved.
#pragma once

#include "trigger/base/error.h"

#include <limits.h>

// The path of lib/NAME, which must exist.
bool install_find(const char *name, char path_out[PATH_MAX], struct profattach_error *err);
