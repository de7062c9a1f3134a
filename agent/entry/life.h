// Starts, pauses and ends the agent's threads, as the program's own life requires.
#pragma once

#include <stdbool.h>

// What the trigger calls in a process that it has loaded the agent into. The threads then end by
// themselves after a quiet spell. Returns 0 or an errno value.
__attribute__((visibility("default"))) int profattach_agent_start(void);

// Ends the threads for a call that needs the process to have none of ours, or that changes what the
// calling thread may do. If this returns true, life_resume must follow. Both keep errno.
bool life_pause(bool for_good);

// The new threads have the caller's credentials and namespaces. Recordings carry on.
void life_resume(bool for_good);

// In a new child, once every fork handler has run. Keeps errno.
void life_begin_in_child(void);
