// Reads the number of filters from /proc, as a filter may kill for the prctl that would tell.
#include "common/seccomp.h"

#include "common/scope.h"

#include <fcntl.h>

long seccomp_filter_count(void)
{
	static const char key[] = "\nSeccomp_filters:";
	int errno_before = errno;
	SCOPED_FD int fd = open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
	// The list of groups comes first, and may take hundreds of KiB.
	char piece[4096];
	size_t matched = 0;
	long count = 0;
	for (ssize_t size; fd >= 0 && (size = read(fd, piece, sizeof(piece))) > 0;) {
		for (const char *at = piece; at < piece + size; at++) {
			if (key[matched])
				matched = *at == key[matched] ? matched + 1 : *at == key[0];
			else if (*at == '\n')
				matched = 0;
			else if (*at >= '0' && *at <= '9')
				count = count * 10 + (*at - '0');
		}
	}
	errno = errno_before;
	return count;
}
