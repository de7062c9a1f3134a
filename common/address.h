// Addresses of Unix sockets.
#pragma once

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_un local;
	};
	socklen_t size;
};

// `name` is a path, or "@NAME" for an abstract socket. One that is too long is cut.
static inline struct address address_named(const char *name)
{
	struct address address = { .local.sun_family = AF_UNIX };
	size_t length = strlen(name);
	if (length >= sizeof(address.local.sun_path))
		length = sizeof(address.local.sun_path) - 1;
	memcpy(address.local.sun_path, name, length);
	if (name[0] == '@')
		address.local.sun_path[0] = '\0';
	address.size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
	return address;
}

// The peer as of connecting. On failure its ids are -1.
static inline struct ucred socket_peer(int fd)
{
	struct ucred peer = { -1, (uid_t)-1, (gid_t)-1 };
	(void)getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer;
}
