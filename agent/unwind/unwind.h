// Walks stacks with .eh_frame. The walks are signal-safe: they take no lock, allocate nothing,
// cannot fault, keep errno and use little of the caller's stack.
//
// Each walk fills `frames` as common/stack.h describes and returns their number. A stack that does
// not reach its thread's entry ends in a mark, so `capacity` must be at least 2.
#pragma once

#include "common/stack.h"

#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

// Maps the caches on the first call; each call notes whether the thread has a seccomp filter. Walks
// before it give a cut stack. Not signal-safe. Opens no descriptor and does not need /proc.
bool unwind_start(void);

// Drops what is cached, so that each module is announced again. Safe beside running walks.
void unwind_forget(void);

// `announce` runs inside a walk, so it must be signal-safe, when the walk first meets a module.
// If it returns false, the module is announced again by a later walk. Includes an unwind_forget.
void unwind_observe_modules(bool (*announce)(const struct module_notice *module));

// The calling thread, from where a signal interrupted it.
size_t unwind_context(const ucontext_t *context, uintptr_t *frames, size_t capacity);

// The calling thread, from its caller on, less the `skip` innermost frames.
size_t unwind_here(unsigned skip, uintptr_t *frames, size_t capacity);

// Another thread of this process, blocked at `pc` with stack pointer `sp`. It may move or end
// meanwhile. A frame pointer that a frame needs is recovered and checked.
// Where a filter denies process_vm_readv, the stack is cut unless `memory_fd` is /proc/self/mem,
// open for reading. Elsewhere it may be -1.
size_t unwind_blocked(int memory_fd, uintptr_t pc, uintptr_t sp, uintptr_t *frames,
		      size_t capacity);
