// The listener thread: sleeps on the named event, and serves the pipe while that is open.
#pragma once

#include <stdbool.h>

// Readies the next listener_run. After a quiet spell it calls `when_quiet`, if that is not NULL.
void listener_prepare(bool always_on, void (*when_quiet)(void));
void listener_run(void);

// Any thread. Requests that are under way get their replies first.
void listener_stop(void);
