// Decides whether a stopped thread may call pthread_create, and with it the allocator.
#pragma once

#include "trigger/load/frames.h"
#include "trigger/load/interrupted.h"
#include "trigger/load/stub.h"

// What is known of a program's functions. Zero is a valid empty value.
struct judge {
	struct program *program;
	struct bytes forbidden; // struct range: no thread is safe with one of these on its stack.
	struct bytes pure;	// uint64_t: an address in each of libc's string routines.
	struct frames frames;	// Of the thread that was judged last.
	uint32_t tid_offset, descriptor_size; // In glibc's struct pthread.
};

// Does the slow reading, so that little is left for the time that a thread is stopped.
void judge_prepare(struct judge *judge, struct program *program);
void judge_release(struct judge *judge);

struct verdict {
	const char *objection;	 // Ends "its threads were ..."; NULL at a safe point.
	struct range free_stack; // What the stub may use; empty when it must not run.
	uint64_t return_slot; // If not 0, the call that returns through this ends at a safe point.
	struct image *unread; // If not NULL, judge again after image_cfi.
};

struct verdict judge_thread(struct judge *judge, const struct stub *stub,
			    const struct tracee *tracee, const struct bytes *status,
			    const struct interruption *interruption);

// Whether the stub could finish the read or write that the main thread is blocked in.
bool judge_can_finish(struct judge *judge, const struct thread_view *view);

// Whether a blocked thread is inside fork, but not at the stub's gate.
bool judge_is_forking(struct judge *judge, const struct stub *stub, const struct thread_view *view);
