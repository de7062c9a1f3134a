// A thread that waits for ever, and counts the times that it is interrupted.
#pragma once

#include <stdatomic.h>
#include <sys/epoll.h>

static atomic_int interrupted;

static inline void *wait_on(void *unused)
{
	for (int fd = epoll_create1(0);;)
		interrupted += epoll_wait(fd, &(struct epoll_event){ 0 }, 1, -1) < 0;
	return unused;
}
