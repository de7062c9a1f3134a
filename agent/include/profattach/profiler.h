// The interface between a profiler and the profattach agent. Build with: cc -shared -fPIC
//
//	static int attach(const struct profattach_host *host, const void *data, size_t size);
//	static void detach(void);
//
//	PROFATTACH_PROFILER(.id = "6f1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b31", .name = "hello",
//			    .attach = attach, .detach = detach);
#ifndef PROFATTACH_PROFILER_H
#define PROFATTACH_PROFILER_H

#include "events.h"

#ifdef __cplusplus
extern "C" {
#endif

// No stack is deeper than this.
#define PROFATTACH_STACK_MAX 2048

// Frames below this address are marks, not code: the stack was cut, or the time had no stack.
#define PROFATTACH_FRAME_MARKS 0x200

// Append-only.
struct profattach_sample {
	int tid;
	uint64_t cpu_ns;	 // The CPU time that the sample stands for.
	const uintptr_t *frames; // Leaf first. Each lies inside an instruction of its function.
	size_t frame_count;
	// The ucontext_t of the interrupted thread. NULL for time that no sample saw, which is
	// reported from another thread.
	const void *context;
};

// Append-only.
struct profattach_allocation {
	const void *address;
	uint64_t size;		 // As asked for.
	uint64_t weight;	 // The allocated bytes that it stands for.
	const uintptr_t *frames; // Leaf first, from the allocator's caller on.
	size_t frame_count;
};

// Append-only.
struct profattach_module {
	const char *path;     // Empty for the program itself.
	uintptr_t start, end; // What it covers in memory.
	uintptr_t bias;	      // Address in memory minus address in the file.
};

enum profattach_thread_state {
	PROFATTACH_THREAD_RUNNING, // Or ready to run.
	PROFATTACH_THREAD_WAITING,
	PROFATTACH_THREAD_UNINTERRUPTIBLE,
	PROFATTACH_THREAD_STOPPED,
	PROFATTACH_THREAD_ENDED,
	PROFATTACH_THREAD_UNKNOWN, // The process cannot read its own /proc.
};

// What a thread is doing.
struct profattach_thread_view {
	uint32_t state;	     // enum profattach_thread_state
	int32_t system_call; // The number of the one that it is blocked in, or -1.
	uint64_t cpu_ns;     // While its CPU time stays at this, the view holds.
	size_t frame_count;  // 0 for a thread that is running.
	uintptr_t frames[PROFATTACH_STACK_MAX];
};

// Append-only: check `size` before using a member that is newer than your oldest agent. It is
// valid from `attach` until `detach` returns. Calls that return int give 0 or an errno value.
struct profattach_host {
	uint32_t size;
	uint32_t reserved;

	// Gives the user the reason why `attach` is about to refuse.
	void (*error)(const struct profattach_host *host, const char *format, ...)
		__attribute__((format(printf, 2, 3)));

	// Asks to be detached soon. Any thread; signal-safe.
	void (*request_detach)(const struct profattach_host *host);

	// Samples every thread, present and future, `hz` times per second of its CPU time; 0 is the
	// kernel's tick. `on_sample` runs in a signal handler, on several threads at once. Call
	// this once, from `attach`; sampling starts when that has returned.
	int (*sample_cpu)(const struct profattach_host *host, uint32_t hz,
			  void (*on_sample)(const struct profattach_sample *sample));

	// Runs `tick` on the agent's thread at that interval, in place of any earlier one. Call
	// this from `attach` or `tick`.
	void (*every)(const struct profattach_host *host, uint64_t interval_ns, void (*tick)(void));

	// The calling thread's stack, from the caller on, less its `skip` innermost frames.
	// `capacity` is at least 2. Returns the number of frames. Any thread; signal-safe.
	size_t (*stack)(unsigned skip, uintptr_t *frames, size_t capacity);

	// Stores the sorted ids of the program's threads. Returns how many there are, which may be
	// more. The list may be some milliseconds old.
	size_t (*threads)(int *tids, size_t capacity);

	// A thread's CPU time, or 0 once it has ended. Cheap; any thread; signal-safe.
	uint64_t (*thread_cpu_ns)(int tid);

	// Looks at another thread without stopping or signalling it. Not from a signal handler.
	void (*thread_view)(int tid, struct profattach_thread_view *view);

	// Calls `visit` for the program and each loaded library. It must not load or unload any.
	void (*modules)(void (*visit)(const struct profattach_module *module, void *context),
			void *context);

	// Events, as in events.h, with no need to link the agent. Register from `attach` or `tick`.
	// The provider goes away at detach. When the profiler was named in `record -e`, all of its
	// events go to that recording.
	struct profattach_provider *(*provider_register)(
		const struct profattach_host *host, const struct profattach_provider_info *info);
	bool (*event_register)(struct profattach_provider *provider,
			       const struct profattach_event_info *info,
			       struct profattach_event *event);
	void (*event_write)(const struct profattach_event *event, const void *payload, size_t size,
			    const uintptr_t *frames, size_t frame_count, int tid);

	// A line for reports to show beside the profile. From `attach`, `tick` or `detach`.
	void (*note)(const struct profattach_host *host, const char *format, ...)
		__attribute__((format(printf, 2, 3)));

	// Samples the program's allocations, one in `mean_bytes` bytes on average; 0 is 64 KiB, and
	// 1 takes every one. `on_alloc` runs after the block is made. `on_free` runs before a
	// sampled block is released, and for some other blocks too. Both run on the program's
	// threads, perhaps in a signal handler or with locks held. Call this from
	// `attach`; one profiler at a time can. On failure it has called `error`.
	int (*watch_heap)(const struct profattach_host *host, uint64_t mean_bytes,
			  void (*on_alloc)(const struct profattach_allocation *allocation),
			  void (*on_free)(const void *address));
};

enum {
	// The profiler has no destructors and nothing to finish. When the program calls exit, it
	// runs on to the very end instead of being detached first.
	PROFATTACH_STAY_AT_EXIT = 1,
};

// Append-only.
struct profattach_profiler {
	uint32_t size;
	const char *id; // A GUID.
	const char *name;

	// Returns 0 to accept. `data` is followed by a NUL that `size` does not count, and is gone
	// after the call. Runs on the agent's thread, as `detach` does.
	int (*attach)(const struct profattach_host *host, const void *data, size_t size);

	// Runs once no callback is running, and also when the program calls exit. Join any thread
	// of your own here: the library is unloaded next. May be NULL.
	void (*detach)(void);

	uint64_t flags;
};

#ifdef __cplusplus
#define PROFATTACH_LINKAGE_ extern "C"
#else
#define PROFATTACH_LINKAGE_
#endif

#define PROFATTACH_PROFILER(...)                                                                   \
	PROFATTACH_LINKAGE_ __attribute__((visibility("default")))                                 \
	const struct profattach_profiler profattach_profiler_entry = {                             \
		.size = sizeof(struct profattach_profiler), __VA_ARGS__                            \
	}

#ifdef __cplusplus
}
#endif
#endif
