// A hook stands for one function of one allocator. It is never taken back, because the program may
// have saved its stub's address.
#pragma once

// For the stubs, which are in assembly.
#define HOOKS_MAX 512
#define STUB_SIZE 16
#define HOOK_SIZE 32
#define HOOK_ENTRY 0
#define HOOK_TARGET 8
#define HEAP_THREAD_NESTING 0

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What a function does with its arguments. Later ones, such as flags, are passed on unread.
enum shape {
	SHAPE_MALLOC,	      // (size)
	SHAPE_MEMALIGN,	      // (alignment, size)
	SHAPE_CALLOC,	      // (count, size)
	SHAPE_POSIX_MEMALIGN, // (&block, alignment, size)
	SHAPE_REALLOC,	      // (block, size)
	SHAPE_REALLOCARRAY,   // (block, count, size)
	SHAPE_RESIZE,	      // (block, size), in place; returns the size that it reached
	SHAPE_FREE,	      // (block)
	SHAPE_COUNT
};

struct hook;

// No allocator's function takes more than four arguments, so a stub adds its hook as the fifth.
typedef uintptr_t hook_call(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
			    const struct hook *hook);

struct hook {
	hook_call *entry;
	uintptr_t target;
	hook_call *forward; // The target, or hook_forward_nested.
	enum shape shape;
	bool current; // The last scan found the target still loaded.
};

_Static_assert(sizeof(struct hook) == HOOK_SIZE && offsetof(struct hook, entry) == HOOK_ENTRY &&
		       offsetof(struct hook, target) == HOOK_TARGET,
	       "the stubs know this layout");

// Calls the target so that what it asks of other hooks is not counted a second time.
hook_call hook_forward_nested;

extern hook_call *const hook_entries[SHAPE_COUNT];

// The rest is for the host thread.

// Finds or makes the hook, and marks it current. `alone` says that the target calls no other hook.
// NULL when all are taken.
struct hook *hook_for(uintptr_t target, enum shape shape, bool alone);

uintptr_t hook_stub(const struct hook *hook);

// NULL unless `address` is a stub, or the target of a current hook.
struct hook *hook_of_stub(uintptr_t address);
struct hook *hook_of_target(uintptr_t address);

void hooks_outdate(void);
#endif
