// What the user must be told about the allocators of a process.
#pragma once

#include <stdarg.h>
#include <stdio.h>

enum {
	FINDING_SIZE = 320
};

// Each text is empty unless there is something to tell.
struct findings {
	char obstacle[FINDING_SIZE]; // Why a profile would be false.
	char unseen[FINDING_SIZE];   // What may be missing from it.
	char late[FINDING_SIZE];     // An allocator that was in use before it was found.
};

// The first of each kind is kept.
__attribute__((format(printf, 2, 3))) static inline void finding_set(char *text, const char *format,
								     ...)
{
	va_list arguments;
	va_start(arguments, format);
	if (!text[0])
		(void)vsnprintf(text, FINDING_SIZE, format, arguments);
	va_end(arguments);
}
