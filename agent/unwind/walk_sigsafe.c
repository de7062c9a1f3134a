// The walks: each sets up its first frame, and takes the cheapest step that works until the end.
#include "agent/unwind/process.h"
#include "agent/unwind/step.h"
#include "agent/unwind/unwind.h"

enum {
	// The innermost frames vary the most, and those after them make a better key for a memo.
	FRAMES_BEFORE_MEMO = 2
};

// Where a walk starts: in one of the two.
struct origin {
	const greg_t *context;
	const uintptr_t *kept;
	size_t kept_count; // With fewer than all, they are a blocked thread's.
};

static inline void start(struct walk *walk, const struct origin *origin)
{
	struct frame *frame = &walk->frame;
	frame->known = 0;
	frame->guessed_sp = 0;
	frame->interrupted = origin->kept_count < KEPT_REGISTERS;
	for (unsigned i = 0; origin->context && i < DWARF_REGISTERS; i++)
		frame_set(frame, i, (uintptr_t)origin->context[context_register[i]]);
	// Volatile, as a wider load than the stores just made would have to wait for them.
	const volatile uintptr_t *kept = origin->kept;
#pragma GCC unroll 8
	for (unsigned i = 0; i < origin->kept_count; i++)
		frame_set(frame, kept_register[i], kept[i]);
	walk->lost_registers = false;
	if (!walk_view_own_stack(walk))
		walk->window = WINDOW_EMPTY;
}

// Goes on until the stack ends or there is no more room.
static inline enum step fill(struct walk *walk, bool use_memo)
{
	enum step step = use_memo && !walk->thorough ? steps_remembered(walk) : STEP_ON;
	for (bool tried = use_memo; step == STEP_ON && walk->next < walk->end; tried = !tried) {
		if (tried)
			step = step_full(walk);
		else if (!walk->thorough)
			step = steps_brief(walk, NULL);
	}
	return step;
}

static inline enum step attempt(struct walk *walk, bool use_memo, size_t skip, uintptr_t *frames,
				size_t capacity)
{
	enum step step = STEP_ON;
	// Frames to skip are written too, and then overwritten.
	while (skip && step == STEP_ON) {
		size_t batch = skip < capacity ? skip : capacity;
		walk->next = frames;
		walk->end = frames + batch;
		step = fill(walk, false);
		skip -= batch;
	}
	walk->next = frames;
	walk->end = frames + FRAMES_BEFORE_MEMO;
	if (step == STEP_ON && use_memo)
		step = fill(walk, false);
	walk->end = frames + capacity;
	return step == STEP_ON ? fill(walk, use_memo) : step;
}

static inline __attribute__((always_inline)) size_t
unwind(const struct origin *origin, int fallback, size_t skip, uintptr_t *frames, size_t capacity)
{
	if (capacity < FRAMES_BEFORE_MEMO)
		return 0;
	struct walk walk; // Clearing all of it would be a good part of a warm walk.
	walk.tables = atomic_load_explicit(&unwind_process.tables, memory_order_acquire);
	if (!walk.tables) {
		frames[0] = STACK_MARK_CUT;
		return 1;
	}
	walk.workspace = NULL;
	walk.stamp = 0;
	walk.fallback = fallback;
	walk.own_thread = fallback == FALLBACK_PROBE;
	walk.frame.registers[DWARF_FP] = 0;
	enum step step;
	for (walk.thorough = false;; walk.thorough = true) {
		start(&walk, origin);
		// Samples come too seldom to repay the memory of memos.
		step = attempt(&walk, origin->kept_count == KEPT_REGISTERS, skip, frames, capacity);
		if (step != STEP_AGAIN)
			break;
	}
	if (walk.workspace)
		atomic_store_explicit(&walk.workspace->owner, NULL, memory_order_release);

	size_t count = (size_t)(walk.next - frames);
	if (step == STEP_WHOLE)
		return count;
	count += count < capacity;
	frames[count - 1] = step == STEP_ON ? STACK_MARK_TOO_DEEP : STACK_MARK_CUT;
	return count;
}

size_t unwind_context(const ucontext_t *context, uintptr_t *frames, size_t capacity)
{
	const struct origin origin = { .context = context->uc_mcontext.gregs };
	return unwind(&origin, FALLBACK_PROBE, 0, frames, capacity);
}

// The rest of unwind_here.
size_t unwind_from_kept(unsigned skip, uintptr_t *frames, size_t capacity, const uintptr_t *kept)
{
	const struct origin origin = { .kept = kept, .kept_count = KEPT_REGISTERS };
	return unwind(&origin, FALLBACK_PROBE, skip, frames, capacity);
}

size_t unwind_blocked(int memory_fd, uintptr_t pc, uintptr_t sp, uintptr_t *frames, size_t capacity)
{
	const uintptr_t kept[] = { [KEPT_PC] = pc, [KEPT_SP] = sp };
	const struct origin origin = { .kept = kept, .kept_count = 2 };
	return unwind(&origin, memory_fd < 0 ? FALLBACK_NONE : memory_fd, 0, frames, capacity);
}
