// Finds the reads that wait for more than their first byte, and that a stop would cut short.
#pragma once

#include "trigger/process/process.h"

// How many bytes a read of the thread's descriptor `number` waits for; -1 if that cannot be told.
int read_minimum(const struct process *process, pid_t tid, int number);
