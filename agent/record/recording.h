// The agent's side of a recording: a slot that maps the trigger's buffers. A slot holds no
// descriptor, so it outlives the connection that opened it and a restart of the agent's threads.
//
// Only one thread at a time calls the functions here, unless a function says otherwise.
#pragma once

#include "common/recording.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

// Checks and maps the two files of drain_source_fd and drain_lease_fd. The caller keeps the
// descriptors. Returns the slot, or -1 with *why_out set to static text.
int recording_open(int buffers_fd, int lease_fd, const char **why_out);

// False once the trigger has ended the recording or died. Any thread; signal-safe.
bool recording_wanted(int slot);

// Tells the trigger that nothing more will come, and releases the memory. Safe beside late writers:
// it gives those that are inside a record up to a second to finish.
void recording_close(int slot);

// In the child of a fork: lets go of every slot without touching the parent's buffers.
void recording_forget_all(void);

// Puts the metadata row of a record type in the catalog, unless it is there. The trigger counts the
// records of a type that did not fit as dropped. Any thread, but one at a time.
void recording_describe(int slot, unsigned type, const void *row, size_t size);

// For a process that cannot list its own threads, as in a chroot without /proc: asks the trigger
// to keep a list, and copies the newest one. Returns the number of ids stored. Any thread.
size_t recording_thread_hints(int slot, pid_t *tids, size_t capacity);
