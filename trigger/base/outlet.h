// A stream to a descriptor that remembers why a write failed. stdio keeps only the fact, and errno
// has moved on by the time that anyone asks.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// It must stay where it is while it is open.
struct outlet {
	FILE *file;	 // NULL when closed.
	int fd;		 // Remains the caller's.
	int write_errno; // Of the first failure, after which nothing more is written.
};

// Sets errno on failure.
bool outlet_open(struct outlet *outlet, int fd);

// False, with errno set, when any write so far has failed.
bool outlet_flush(struct outlet *outlet);

// A scope guard.
void outlet_close(struct outlet *outlet);
