// Reading the small files of /proc, which give all that they have in one call.
#pragma once

#include "common/scope.h"

#include <fcntl.h>

// For the listener thread. Returns the length, or -1 with errno set. `text` always ends in NUL.
static inline ssize_t proc_read(int folder, const char *name, char *text, size_t size)
{
	SCOPED_FD int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
	text[length > 0 ? length : 0] = '\0';
	return length;
}
