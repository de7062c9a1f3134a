// Leads the program's calls of every loaded allocator through hooks, and back. Host thread only.
#pragma once

#include "agent/heap/findings.h"

void patch_apply(struct findings *findings);

// Looks for allocators that were loaded since. It costs little if nothing was.
void patch_refresh(struct findings *findings);

void patch_revert(void);
