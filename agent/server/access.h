// Decides who may use the pipe without a ticket.
#pragma once

#include <stdbool.h>

// True only if the kernel's ptrace access check would admit the socket's peer. What cannot be
// checked from here is refused; such a peer can still show the ticket.
// An agent that was `loaded` by a trigger has not the program's consent, so Yama counts too.
bool access_admits(int socket_fd, bool loaded);
