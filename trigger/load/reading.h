// Finds the reads that wait for more than their first byte, and that a stop would cut short.
#pragma once

#include "trigger/load/interrupted.h"

// For a thread that is blocked reading its descriptor `number`.
enum disturbance read_disturbance(const struct process *process, pid_t tid, int number);
