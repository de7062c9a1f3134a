// Checks and answers one client's requests, apart from how their bytes travel.
#pragma once

#include "agent/host/orders.h"

struct client {
	bool admitted, has_ticket;
	int fds[REQUEST_FDS_MAX]; // Those that came with the present request.
	size_t fd_count;
	int library_fd; // For the next Attach, or -1.
	uint32_t library_recording;

	uint32_t type;
	struct order order;
	char last_error[sizeof(((struct outcome *)0)->text)];
	char *reply; // On the heap, or `fixed`.
	size_t reply_size;
	struct version_reply fixed;
	bool fds_lost; // The kernel had no room for some that were sent.
};

void client_init(struct client *client);
void client_release(struct client *client);

// Takes a whole message, with a spare byte after it, and the ticket that would admit the client.
// Returns true when client->order.job must go to the host thread before request_finish.
bool request_begin(struct client *client, struct request_header *message, const uint8_t *ticket);

// For a message that cannot even be read.
void request_reject(struct client *client, uint32_t result, const char *why);

// Leaves the answer in client->reply, even when out of memory.
void request_finish(struct client *client);
