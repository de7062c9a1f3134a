// Keeps the program from forking while one of our threads is inside the dynamic loader, which would
// leave the child a held lock or half a library.
#pragma once

#include <stdbool.h>

void loader_gate_enter(void);
void loader_gate_leave(void);

void loader_gate_before_fork(void);
void loader_gate_after_fork(bool in_child);
