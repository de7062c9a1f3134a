// Reads the number of filters from /proc, as a filter may kill for the prctl that would tell.
#include "common/seccomp.h"

#include "common/scope.h"

#include <fcntl.h>
#include <string.h>

long seccomp_filter_count(void)
{
	static const char key[] = "\nSeccomp_filters:";
	char status[4096];
	int errno_before = errno;
	SCOPED_FD int fd = open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, status, sizeof(status) - 1);
	status[size > 0 ? size : 0] = '\0';
	const char *found = strstr(status, key);
	errno = errno_before;
	return found ? strtol(found + strlen(key), NULL, 10) : 0;
}
