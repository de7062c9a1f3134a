// The listener thread's private descriptor table, and how other threads reach that thread.
//
// A descriptor in the program's table can be closed and reused under us, leak into a child, or
// change which number the program gets next. So all of ours are in this table.
#pragma once

#include <poll.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

// Any thread: runs `call` on the listener thread and waits for it. False if there is none.
bool private_call(void (*call)(void *context), void *context);

// Any thread: makes the listener thread go round its loop.
void private_wake(void);

// The rest is for the listener thread.

// Leaves the program's table for an empty one.
bool private_enter(void);

// From now on a wake raises `futex`.
void private_open(atomic_uint *futex);

// As ppoll, and also returns once the futex is no longer `seen`.
int private_poll(struct pollfd *fds, size_t count, unsigned seen, const struct timespec *timeout);

// Runs the call that is waiting, if any.
void private_serve(void);
void private_close(void);

void private_forget(void);
