// What runs in place of an allocator's function. It takes no lock, allocates nothing and keeps
// errno.
#include "agent/guest/thread.h"
#include "agent/heap/hooks.h"
#include "agent/heap/poisson.h"
#include "agent/heap/state.h"
#include "agent/unwind/unwind.h"

#include <errno.h>

#define INLINE static inline __attribute__((always_inline))

enum {
	// More than this would be too much for a small stack, such as a coroutine's.
	FRAMES_ON_STACK = 128,
};

// No address space has room for this.
#define SIZE_IMPOSSIBLE (UINT64_C(1) << 56)

struct heap_thread {
	unsigned nesting; // Hooked functions that the thread is inside.
	unsigned watch;	  // The one that `distance` was drawn for.
	uint64_t distance, random;
	uint8_t door;
	bool muted; // It is the agent's own, or inside a callback.
};
_Static_assert(offsetof(struct heap_thread, nesting) == HEAP_THREAD_NESTING, "the stubs know this");

_Thread_local struct heap_thread heap_thread;
struct heap_state *heap_state;

// 0, in exact mode, makes even an empty block reach it.
static uint64_t distance_draw(void)
{
	uint64_t mean = heap_state->mean_bytes;
	return mean > 1 ? poisson_distance(mean, &heap_thread.random) : 0;
}

__attribute__((noinline)) static void thread_join(unsigned watch)
{
	static atomic_uint joined;
	heap_thread.watch = watch;
	heap_thread.distance = UINT64_MAX;
	if (!watch)
		return;
	heap_thread.muted = thread_is_current(THREAD_HOST) || thread_is_current(THREAD_LISTENER);
	unsigned number = atomic_fetch_add(&joined, 1);
	heap_thread.door = number % HEAP_DOORS;
	heap_thread.random = heap_state->seed + ((uint64_t)number << 32);
	heap_thread.distance = distance_draw();
}

// The watch that should hear of this thread's calls, or 0.
INLINE unsigned thread_watch(void)
{
	unsigned watch = atomic_load_explicit(&heap_state->watch, memory_order_acquire);
	if (watch != heap_thread.watch && !heap_thread.muted)
		thread_join(watch);
	return heap_thread.muted ? 0 : watch;
}

// Counts the bytes off, unless the sampled one is among them.
INLINE bool bytes_pass(uint64_t size)
{
	if (__builtin_expect(size >= heap_thread.distance, 0))
		return false;
	heap_thread.distance -= size;
	return true;
}

// A visit to the profiler, which cannot be unloaded meanwhile.
struct visit {
	atomic_uint *inside;
	int errno_before;
	bool admitted;
};

INLINE struct visit visit_begin(unsigned watch)
{
	heap_thread.muted = true;
	struct visit visit = { &heap_state->doors[heap_thread.door].inside, errno };
	atomic_fetch_add(visit.inside, 1);
	visit.admitted = atomic_load(&heap_state->watch) == watch;
	return visit;
}

INLINE void visit_end(const struct visit *visit)
{
	atomic_fetch_sub(visit->inside, 1);
	errno = visit->errno_before;
	heap_thread.muted = false;
}

static void free_report(uintptr_t block)
{
	unsigned watch = thread_watch();
	if (!watch || !block || !sampled_remove(&heap_state->scratch.sampled, block))
		return;
	struct visit visit = visit_begin(watch);
	if (visit.admitted)
		heap_state->on_free((const void *)block);
	visit_end(&visit);
}

static bool is_wrapper(uintptr_t frame)
{
	unsigned count = atomic_load_explicit(&heap_state->wrapper_count, memory_order_acquire);
	for (unsigned i = 0; i < count; i++)
		if (span_holds(&heap_state->wrappers[i], frame))
			return true;
	return false;
}

// Leaves out our frames, and the blocks that libc makes for the agent.
static void allocation_deliver(struct profattach_allocation *allocation)
{
	const uintptr_t *frame = allocation->frames, *last = frame + allocation->frame_count - 1;
	while (frame < last && span_holds(&heap_state->agent, *frame))
		frame++;
	while (frame < last && is_wrapper(*frame))
		frame++;
	if (frame < last && span_holds(&heap_state->agent, frame[1]))
		return;
	allocation->frames = frame;
	allocation->frame_count = (size_t)(last - frame) + 1;
	if (heap_state->mean_bytes > 1)
		sampled_add(&heap_state->scratch.sampled, (uintptr_t)allocation->address);
	heap_state->on_alloc(allocation);
}

// False when no room for a deep stack is free.
__attribute__((noinline)) static bool deep_deliver(struct profattach_allocation *allocation)
{
	struct heap_scratch *scratch = &heap_state->scratch;
	for (size_t i = 0; i < HEAP_DEEP_STACKS; i++) {
		if (atomic_exchange(&scratch->deep_taken[i], true))
			continue;
		allocation->frames = scratch->deep[i];
		allocation->frame_count = unwind_here(0, scratch->deep[i], STACK_DEPTH_MAX);
		allocation_deliver(allocation);
		atomic_store_explicit(&scratch->deep_taken[i], false, memory_order_release);
		return true;
	}
	return false;
}

INLINE void allocation_report(unsigned watch, uintptr_t block, uint64_t size)
{
	struct visit visit = visit_begin(watch);
	if (visit.admitted) {
		uint64_t mean = heap_state->mean_bytes;
		uintptr_t frames[FRAMES_ON_STACK];
		struct profattach_allocation allocation = {
			.address = (const void *)block,
			.size = size,
			.weight = mean > 1 ? poisson_weight(mean, size, &heap_thread.random) : size,
			.frames = frames,
			.frame_count = unwind_here(0, frames, FRAMES_ON_STACK),
		};
		if (frames[allocation.frame_count - 1] != STACK_MARK_TOO_DEEP ||
		    !deep_deliver(&allocation))
			allocation_deliver(&allocation);
	}
	visit_end(&visit);
}

INLINE uint64_t product(uint64_t count, uint64_t size)
{
	return __builtin_mul_overflow(count, size, &size) ? UINT64_MAX : size;
}

INLINE uint64_t size_asked(enum shape shape, uintptr_t a, uintptr_t b, uintptr_t c)
{
	switch (shape) {
	case SHAPE_MALLOC:
		return a;
	case SHAPE_CALLOC:
		return product(a, b);
	case SHAPE_POSIX_MEMALIGN:
		return c;
	case SHAPE_REALLOCARRAY:
		return product(b, c);
	default:
		return b;
	}
}

INLINE bool shape_moves(enum shape shape)
{
	return shape == SHAPE_REALLOC || shape == SHAPE_REALLOCARRAY;
}

__attribute__((noinline)) static uintptr_t allocate_slowly(uintptr_t a, uintptr_t b, uintptr_t c,
							   uintptr_t d, const struct hook *hook)
{
	uint64_t size = size_asked(hook->shape, a, b, c);
	unsigned watch = thread_watch();
	bool sampled = watch && !bytes_pass(size);
	if (sampled)
		heap_thread.distance = distance_draw();
	// Once the call is made, another thread may be given the old block.
	if (shape_moves(hook->shape) && size < SIZE_IMPOSSIBLE)
		free_report(a);
	uintptr_t result = hook->forward(a, b, c, d, hook), block = result;
	if (hook->shape == SHAPE_POSIX_MEMALIGN)
		block = (int)result == 0 ? *(const uintptr_t *)a : 0;
	if (hook->shape == SHAPE_RESIZE) {
		block = result >= size ? a : 0;
		free_report(block);
	}
	// Distances have no memory, so passing over a nested call's sample biases nothing.
	if (sampled && block && !heap_thread.nesting)
		allocation_report(watch, block, size);
	return result;
}

__attribute__((noinline)) static uintptr_t free_slowly(uintptr_t a, uintptr_t b, uintptr_t c,
						       uintptr_t d, const struct hook *hook)
{
	free_report(a);
	return ((hook_call *)hook->target)(a, b, c, d, hook);
}

static uintptr_t enter_free(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
			    const struct hook *hook)
{
	if (__builtin_expect(sampled_ways(&heap_state->scratch.sampled, a) != 0, 0))
		return free_slowly(a, b, c, d, hook);
	return ((hook_call *)hook->target)(a, b, c, d, hook);
}

INLINE bool call_passes(enum shape shape, uintptr_t a, uintptr_t b, uintptr_t c)
{
	if ((shape_moves(shape) || shape == SHAPE_RESIZE) &&
	    sampled_ways(&heap_state->scratch.sampled, a))
		return false;
	unsigned watch = atomic_load_explicit(&heap_state->watch, memory_order_relaxed);
	return __builtin_expect(watch == heap_thread.watch, 1) &&
	       bytes_pass(size_asked(shape, a, b, c));
}

#define ENTRY(name, shape)                                                                         \
	static uintptr_t name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,                  \
			      const struct hook *hook)                                             \
	{                                                                                          \
		if (call_passes(shape, a, b, c))                                                   \
			return hook->forward(a, b, c, d, hook);                                    \
		return allocate_slowly(a, b, c, d, hook);                                          \
	}

ENTRY(enter_malloc, SHAPE_MALLOC)
ENTRY(enter_memalign, SHAPE_MEMALIGN)
ENTRY(enter_calloc, SHAPE_CALLOC)
ENTRY(enter_posix_memalign, SHAPE_POSIX_MEMALIGN)
ENTRY(enter_realloc, SHAPE_REALLOC)
ENTRY(enter_reallocarray, SHAPE_REALLOCARRAY)

hook_call *const hook_entries[SHAPE_COUNT] = {
	[SHAPE_MALLOC] = enter_malloc,	 [SHAPE_MEMALIGN] = enter_memalign,
	[SHAPE_CALLOC] = enter_calloc,	 [SHAPE_POSIX_MEMALIGN] = enter_posix_memalign,
	[SHAPE_REALLOC] = enter_realloc, [SHAPE_REALLOCARRAY] = enter_reallocarray,
	[SHAPE_RESIZE] = enter_realloc,	 [SHAPE_FREE] = enter_free,
};
