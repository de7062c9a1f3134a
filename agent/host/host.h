// The host thread, which runs profilers: its life, and what other threads can ask about it.
#pragma once

#include <stdbool.h>
#include <stdio.h>

void host_run(void);

// The rest is for any other thread.

// Detaches everything, and waits a little for that.
void host_clear(void);

// The same on the calling thread, once the host thread has ended and cannot come back.
void host_abandon(void);

// For the agent's destructor. A profiler that was loaded before main has its exit handler behind
// the one that runs libraries' destructors.
void host_exit(void);

bool host_is_idle(void);

// The lines of the status reply.
void host_describe(FILE *out);

void host_forget(void);
