// Looks for an allocator inside the executable, whose direct calls no hook can see.
#pragma once

#include "agent/heap/findings.h"

void executable_examine(struct findings *findings);
