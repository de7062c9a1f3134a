// What the targets of these tests share.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			dprintf(STDOUT_FILENO, "failed: %s (%m)\n", #condition);                   \
			_exit(1);                                                                  \
		}                                                                                  \
	} while (0)

#define IS(name) (strcmp(mode, name) == 0)

static inline void say(const char *line)
{
	dprintf(STDOUT_FILENO, "%s\n", line);
}

static inline void line_await(void)
{
	char byte;
	CHECK(read(STDIN_FILENO, &byte, 1) == 1);
}
