// What the unwinder's tests share: a second opinion from libgcc, libraries and filters.
#pragma once

#include "agent/unwind/unwind.h"
#include "common/scope.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>

#include <cmocka.h>

// Keeps the call before it from becoming a jump.
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define NOINLINE __attribute__((noinline))

struct trace {
	size_t count;
	uintptr_t frames[STACK_DEPTH_MAX];
};

typedef void (*callback)(void *argument);
// Makes frames of some kind, and calls back from the innermost.
typedef void (*caller)(callback inner, void *argument);

// libgcc's view, from the frame that the innermost signal interrupted or, without
// `from_signal`, from the caller's caller. Returns whether it reached the thread's entry.
bool trace_reference(bool from_signal, struct trace *trace_out);

// Walks from here into the struct trace.
void trace_here(void *trace_out);

// Walks from here, and counts in the size_t each time that libgcc disagrees.
void count_disagreement(void *count);

bool trace_equal(const struct trace *a, const struct trace *b);
bool trace_is_whole(const struct trace *trace);
uintptr_t trace_last(const struct trace *trace);
void trace_print(const char *title, const struct trace *trace);

void *library_open(const char *name);
caller library_caller(void *library, const char *name);

// The builds of shapes.c.
extern const char *const shape_builds[4];

void on_signal(int number, int flags, void (*handler)(int, siginfo_t *, void *));

// Runs `body` in a child, and asserts that it returns true.
void assert_in_child(bool (*body)(void));

// Makes the system call give `action` or, with `others`, all but that one.
bool filter_system_call(int number, bool others, uint32_t action);

uint64_t random_next(uint64_t *state);

// `usual`, times PROFATTACH_STRESS if that is set.
size_t rounds(size_t usual);

// Runs `body`, and `check` with the signal's context after each of its instructions.
void single_step(callback body, void *argument, void (*check)(const ucontext_t *context));

// Throws a C++ exception and catches it.
void throw_through(void);

int start_unwinder(void **state);
