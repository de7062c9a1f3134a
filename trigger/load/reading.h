// Finds the reads that wait for more than their first byte, and that a stop would cut short.
#pragma once

#include "trigger/process/process.h"

enum {
	READ_MINIMUM_UNKNOWN = -1,
	READ_MINIMUM_OR_PAUSE = -2 // Several bytes, unless the input pauses first.
};

// How many bytes a read of the thread's descriptor `number` waits for, or one of the above.
int read_minimum(const struct process *process, pid_t tid, int number);
