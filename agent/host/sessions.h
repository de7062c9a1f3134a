// A session is a recording as requests know it: a number, a slot, and the profilers that end with
// it. These functions are for the host thread, unless they say otherwise.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// For the listener thread: maps the buffers. Returns the session's number, or 0 with *why_out set.
uint32_t session_open(int buffers_fd, int lease_fd, uint32_t profiler_count, const char **why_out);

// NO_RECORDING once it is ending.
int session_slot(uint32_t number);

// It is active after these two have told of its events and of all its profilers. One whose events
// could not be enabled ends.
void session_note_enabled(int slot, bool enabled);
void session_note_profiler(int slot);

// Sends away the profilers and sessions called `name`, or all for "", and lists them in `reply`
// unless that is NULL. A session and its profilers go together. False when there is none.
bool sessions_dismiss(const char *name, FILE *reply);

// Runs the profilers' upkeep, and closes sessions that are over. Returns when to call again.
uint64_t sessions_upkeep(uint64_t now_ns);

// One round of upkeep. True once all that was sent away has gone.
bool sessions_settle(void);

// Any thread. Profilers that belong to no session count too.
bool sessions_are_idle(void);
void sessions_describe(FILE *out);

void sessions_forget(void);
