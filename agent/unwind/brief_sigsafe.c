// The loop in which a warm walk spends its time.
#include "agent/unwind/cache.h"
#include "agent/unwind/modules.h"
#include "agent/unwind/step.h"

#define UNLIKELY(condition) __builtin_expect(!!(condition), false)

static bool module_is_current(struct walk *walk, uint64_t brief)
{
	if (!walk->stamp)
		walk->stamp = modules_stamp();
	size_t slot = (brief & BRIEF_MODULE) >> BRIEF_MODULE_SHIFT;
	return shared_load(&walk->tables->modules[slot].current) == walk->stamp;
}

// A count past MEMO_DEPTH tells that the memo is of no use.
static void note(struct memo_reads *reads, uintptr_t offset, uintptr_t value)
{
	unsigned count = atomic_load_explicit(&reads->count, memory_order_relaxed);
	if (count < MEMO_DEPTH && offset % WORD == 0 && !(offset / WORD >> MEMO_VALUE_SHIFT))
		shared_store(&reads->reads[count], value << MEMO_VALUE_SHIFT | offset / WORD);
	else
		count = MEMO_DEPTH;
	atomic_store_explicit(&reads->count, count + 1, memory_order_release);
}

enum pause {
	PAUSE_DONE,
	PAUSE_WHOLE,
	PAUSE_MODULE, // The rule is from a module that must be checked first.
	PAUSE_WINDOW, // The frame is not in the window.
};

// What lasts from one run to the next.
struct progress {
	uint64_t module; // The BRIEF_MODULE bits of the one last checked.
	uint64_t brief;
	uintptr_t cfa;
	uintptr_t first_sp, fp_slot; // For the memo.
};

// Calls nothing, so that its state stays in registers. Each frame's two loads, of the return
// address and of its rule, wait for each other; all else runs beside them.
UNSANITIZED static inline __attribute__((always_inline)) enum pause
run(struct walk *walk, struct progress *progress, struct memo *memo)
{
	struct frame *frame = &walk->frame;
	struct tables *tables = walk->tables;
	uintptr_t key = frame->registers[DWARF_PC] + frame->interrupted;
	uintptr_t fp = frame_knows(frame, DWARF_FP) ? frame->registers[DWARF_FP] : 0;
	// The stack pointer, the frame address and their bounds are kept as the place in the window
	// of the word below them, which is where a return address is.
	const uintptr_t shift = walk->window.shift - WORD;
	const uintptr_t lowest = walk->window.low + BRIEF_REACH + shift;
	const uintptr_t highest = walk->window.high + shift;
	uintptr_t sp = frame->registers[DWARF_SP] + shift;
	uintptr_t *next = walk->next, *const end = walk->end;
	enum pause pause = PAUSE_DONE;

	while (next < end) {
		uint64_t brief = brief_find(tables, key);
		uintptr_t offset = brief & BRIEF_OFFSET, base = sp;
		if (UNLIKELY((brief & (BRIEF_MODULE | BRIEF_FROM_SP)) != BRIEF_FROM_SP)) {
			if ((brief & BRIEF_MODULE) && (brief & BRIEF_MODULE) != progress->module) {
				progress->brief = brief;
				pause = PAUSE_MODULE;
				break;
			}
			if (brief & BRIEF_FROM_FP) {
				if (fp + offset <= sp - shift || fp % WORD)
					break;
				base = fp + shift;
				if (memo && progress->fp_slot)
					note(&memo->links, progress->fp_slot - progress->first_sp,
					     fp);
				else if (memo)
					shared_store(&memo->fp, fp);
			} else if (brief & BRIEF_OUTERMOST) {
				*next++ = key - 1;
				pause = PAUSE_WHOLE;
				break;
			} else if (!brief) {
				break;
			}
		}
		uintptr_t cfa = base + offset;
		if (UNLIKELY(cfa < lowest || cfa > highest)) {
			progress->cfa = cfa - shift;
			pause = PAUSE_WINDOW;
			break;
		}
		*next++ = key - 1;
		key = word_at(base + offset);
		uintptr_t fp_slot = cfa - (brief & BRIEF_FP_SLOT) * WORD, saved = word_at(fp_slot);
		fp = brief & BRIEF_FP_SLOT ? saved : fp;
		sp = cfa;
		if (memo) {
			note(&memo->returns, cfa - progress->first_sp, key);
			progress->fp_slot = brief & BRIEF_FP_SLOT ? fp_slot : progress->fp_slot;
		}
	}
	if (next != walk->next) {
		walk->next = next;
		walk->lost_registers = true;
		frame->registers[DWARF_PC] = key;
		frame->registers[DWARF_SP] = sp - shift;
		frame->registers[DWARF_FP] = fp;
		frame->known = 1U << DWARF_PC | 1U << DWARF_SP | (fp ? 1U << DWARF_FP : 0);
		frame->interrupted = false;
	}
	return pause;
}

UNSANITIZED enum step steps_brief(struct walk *walk, struct memo *memo)
{
	struct progress progress = { .first_sp = walk->frame.registers[DWARF_SP] };
	for (;;) {
		switch (memo ? run(walk, &progress, memo) : run(walk, &progress, NULL)) {
		case PAUSE_DONE:
			return STEP_ON;
		case PAUSE_WHOLE:
			return STEP_WHOLE;
		case PAUSE_MODULE:
			// The rule is fetched again afterwards: it may be from the slot's last
			// owner.
			if (!module_is_current(walk, progress.brief))
				return STEP_ON;
			progress.module = progress.brief & BRIEF_MODULE;
			if (memo)
				atomic_store_explicit(&memo->permanent, false,
						      memory_order_release);
			break;
		case PAUSE_WINDOW:
			if (memo || !walk_view(walk, progress.cfa - BRIEF_REACH, BRIEF_REACH))
				return STEP_ON;
		}
	}
}
