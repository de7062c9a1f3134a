// Where the agent may put a short-lived file.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Notes TMPDIR. Called at start-up, because the program may change its environment later.
void scratch_init(void);

// The folders to try, best first; NULL after the last. Any may be missing or read-only.
const char *scratch_folder(size_t index);

// For a name that nobody can take ahead of us.
uint64_t scratch_random(void);
