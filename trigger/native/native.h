// The back end for processes that run our agent, or can be given it.
#pragma once

#include "trigger/target/target.h"

// It matches every process, so try it last.
extern const struct backend native_backend;
