// One client's socket. It never blocks, so a client that stalls holds up nobody else.
#pragma once

#include "agent/server/admission.h"
#include "agent/server/requests.h"

struct connection {
	int fd;
	enum {
		READING,
		WORKING,
		WRITING,
		CLOSED
	} phase;
	unsigned generation; // Of the admission under which it was last checked.
	bool hang_up;	     // After the present reply.
	uint64_t active_ns;  // When it last made progress.
	struct request_header header;
	char *message; // Once the header is whole.
	size_t done;   // Bytes of the message or reply so far.
	struct client client;
};

// Takes over `fd`. NULL when out of memory.
struct connection *connection_create(int fd);
// Not while it is WORKING.
void connection_destroy(struct connection *connection);

// Goes as far as it can without waiting. `ready` says that poll has reported the socket.
void connection_advance(struct connection *connection, bool ready,
			const struct admission *admission);

// When a client that stopped in the middle of a message is given up; UINT64_MAX otherwise.
uint64_t connection_deadline_ns(const struct connection *connection);
