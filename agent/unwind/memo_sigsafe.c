// Skips a walk that has been made before. A walk is a function of its first registers, the rules,
// and the stack words that it reads; if all those are the same, so is the result. The words'
// places are known this time, so their loads need not wait for each other.
#include "agent/unwind/modules.h"
#include "agent/unwind/step.h"

enum {
	// Making a memo costs more than a walk, which stacks that never repeat should seldom pay.
	MISSES_BEFORE_REPLACING = 16
};

// Checks each offset, as a writer may be replacing them with another thread's.
UNSANITIZED static inline __attribute__((always_inline)) bool
reads_repeat(const struct memo_reads *reads, size_t count, uintptr_t sp, size_t words, bool copy,
	     uintptr_t *frames)
{
	const shared_word *next = reads->reads, *end = next + count;
#pragma GCC unroll 2
	while (next < end) {
		uint64_t read = shared_load(next++), value = read >> MEMO_VALUE_SHIFT;
		uint64_t index = read % (1 << MEMO_VALUE_SHIFT);
		if (index >= words || word_at(sp + index * WORD) != value)
			return false;
		if (copy)
			*frames++ = value - 1;
	}
	return true;
}

UNSANITIZED static bool replay(struct walk *walk, const struct memo *memo, unsigned version)
{
	const struct frame *frame = &walk->frame;
	uintptr_t pc = frame->registers[DWARF_PC], sp = frame->registers[DWARF_SP];
	if (shared_load(&memo->pc) != pc || shared_load(&memo->sp) != sp)
		return false;
	uintptr_t fp = shared_load(&memo->fp), words = (walk->window.high - sp) / WORD;
	size_t returns = atomic_load(&memo->returns.count), links = atomic_load(&memo->links.count);
	uint64_t stamp = atomic_load(&memo->permanent) ? shared_load(&unwind_process.epoch)
						       : modules_stamp();
	if (shared_load(&memo->stamp) != stamp ||
	    (fp && (!frame_knows(frame, DWARF_FP) || fp != frame->registers[DWARF_FP])) ||
	    returns > MEMO_DEPTH || links > MEMO_DEPTH ||
	    returns >= (size_t)(walk->end - walk->next) ||
	    !reads_repeat(&memo->returns, returns, sp, words, true, walk->next + 1) ||
	    !reads_repeat(&memo->links, links, sp, words, false, NULL) ||
	    !version_held(&memo->version, version))
		return false;
	*walk->next = pc - 1;
	walk->next += 1 + returns;
	return true;
}

static OWN_FRAME enum step record(struct walk *walk, struct memo *memo)
{
	uint64_t epoch = shared_load(&unwind_process.epoch);
	// Both must be older than every rule that is used.
	walk->stamp = modules_stamp();
	shared_store(&memo->pc, walk->frame.registers[DWARF_PC]);
	shared_store(&memo->sp, walk->frame.registers[DWARF_SP]);
	shared_store(&memo->fp, 0);
	atomic_store_explicit(&memo->permanent, true, memory_order_release);
	atomic_store_explicit(&memo->returns.count, 0, memory_order_release);
	atomic_store_explicit(&memo->links.count, 0, memory_order_release);
	enum step step = steps_brief(walk, memo);
	uint64_t stamp = atomic_load(&memo->permanent) ? epoch : walk->stamp;
	shared_store(&memo->stamp, step == STEP_WHOLE ? stamp : 0);
	return step;
}

enum step steps_remembered(struct walk *walk)
{
	uintptr_t pc = walk->frame.registers[DWARF_PC], sp = walk->frame.registers[DWARF_SP];
	const struct window *window = &walk->window;
	bool in_place = !window->shift && sp >= window->low && sp < window->high;
	if (!in_place || walk->frame.interrupted)
		return steps_brief(walk, NULL);

	struct memo *memo = &walk->tables->memos[hash_mix(pc << 16, sp) % MEMO_SLOTS];
	unsigned version = atomic_load(&memo->version);
	unsigned misses = atomic_load_explicit(&memo->misses, memory_order_relaxed);
	if (replay(walk, memo, version)) {
		if (misses)
			atomic_store_explicit(&memo->misses, 0, memory_order_relaxed);
		return STEP_WHOLE;
	}
	bool replace = misses >= MISSES_BEFORE_REPLACING && version_lock(&memo->version, version);
	atomic_store_explicit(&memo->misses, replace ? 0 : misses + 1, memory_order_relaxed);
	if (!replace)
		return steps_brief(walk, NULL);
	enum step step = record(walk, memo);
	version_unlock(&memo->version, version);
	return step;
}
