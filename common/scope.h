// Scope guards, and the few macros that every part uses.
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define SCOPED(release) __attribute__((cleanup(release)))
#define SCOPED_FD SCOPED(fd_release)
#define SCOPED_FREE SCOPED(pointer_release)
#define SCOPED_FILE SCOPED(file_release)
#define SCOPED_DIR SCOPED(dir_release)

static inline void fd_release(int *fd)
{
	int errno_before = errno;
	if (*fd >= 0)
		(void)close(*fd);
	*fd = -1;
	errno = errno_before;
}

// Hands over the descriptor and leaves -1 behind.
static inline int fd_take(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

static inline void pointer_release(void *pointer)
{
	free(*(void **)pointer);
}

static inline void file_release(FILE **file)
{
	if (*file)
		(void)fclose(*file);
}

static inline void dir_release(DIR **dir)
{
	if (*dir)
		(void)closedir(*dir);
}
