// The named event and the named pipe. For the listener thread, unless a function says otherwise.
#pragma once

#include "common/protocol.h"

// The event must be the first descriptor of the table. NULL on failure.
struct named_event *event_create(bool always_on);
void event_destroy(struct named_event *event);

// Opens the pipe, or opens it anew if its file has gone, and tells waiting triggers either way.
void pipe_ensure(struct named_event *event);
void pipe_close(struct named_event *event);

// The listening socket, or -1.
int pipe_socket(void);

// Any thread: removes the pipe's file, as the process exits.
void pipe_unlink(void);

void pipe_forget(void);
