// Access to stack memory. The stack that a thread was born with is read in place. Any other may
// be unmapped before the next walk, or during this one, so it is copied a page at a time.
#include "agent/unwind/process.h"
#include "agent/unwind/walk.h"

enum {
	THREAD_DESCRIPTOR_SIZE_MAX = 2 * PAGE,
	THREAD_STACK_SIZE_MIN = 2 * PAGE,
	// Nothing is mapped lower. A thread id and the pointer after it must not pass for a block.
	ADDRESS_MIN = 16 * PAGE,
};

// A signal handler that interrupts an update makes the same one, or sees a smaller range.
static __thread volatile struct {
	uintptr_t limit;    // The stack cannot grow below this.
	uintptr_t verified; // All pages from here to the top were readable.
	uintptr_t top;	    // 0 until the rest is set.
} own_stack;

struct workspace *walk_workspace(struct walk *walk)
{
	for (size_t i = 0; !walk->workspace && i < WORKSPACES; i++) {
		struct workspace *workspace = &walk->tables->workspaces[i];
		// Two walks cannot be at one address, so that one was left by a longjmp.
		const void *owner = atomic_load_explicit(&workspace->owner, memory_order_relaxed);
		if (owner != walk &&
		    (owner || !atomic_compare_exchange_strong(&workspace->owner, &owner, walk)))
			continue;
		peeker_reset(&workspace->peeker, walk->fallback);
		walk->workspace = workspace;
	}
	return walk->workspace;
}

// pthread_getattr_np allocates. glibc puts a thread's descriptor at the top of its stack, and in
// it the stack's address and size: the only two adjacent words that describe such a block.
static uintptr_t find_thread_stack(uintptr_t descriptor)
{
	uintptr_t start = 0;
	for (uintptr_t at = descriptor; at < descriptor + PAGE; at += WORD) {
		if (at % PAGE == 0 && !page_is_readable(at))
			break;
		uintptr_t size = word_at(at);
		if (start >= ADDRESS_MIN && start < descriptor && size >= THREAD_STACK_SIZE_MIN &&
		    start + size - at < THREAD_DESCRIPTOR_SIZE_MAX)
			return start;
		start = size;
	}
	return 0;
}

static OWN_FRAME bool verify_own_stack(uintptr_t low)
{
	if (!own_stack.top) {
		uintptr_t descriptor = (uintptr_t)__builtin_thread_pointer();
		uintptr_t limit = find_thread_stack(descriptor);
		uintptr_t top = limit ? descriptor : unwind_process.main_stack_top;
		own_stack.limit = limit ? limit : unwind_process.main_stack_limit;
		own_stack.verified = top;
		own_stack.top = top;
	}
	if (low < own_stack.limit || low >= own_stack.top)
		return false;
	uintptr_t verified = own_stack.verified;
	for (uintptr_t page = page_start(low); page < verified; page += PAGE)
		if (!page_is_readable(page))
			return false;
	own_stack.verified = page_start(low) > own_stack.limit ? page_start(low) : own_stack.limit;
	return true;
}

bool walk_view_own_stack(struct walk *walk)
{
	uintptr_t low = walk->frame.registers[DWARF_SP] - RED_ZONE;
	if (!walk->own_thread ||
	    ((low >= own_stack.top || low < own_stack.verified) && !verify_own_stack(low)))
		return false;
	walk->window = (struct window){ low, own_stack.top, 0 };
	return true;
}

static bool holds(const struct window *window, uintptr_t address, size_t size)
{
	return address >= window->low && address < window->high && size <= window->high - address;
}

bool walk_view(struct walk *walk, uintptr_t address, size_t size)
{
	if (holds(&walk->window, address, size) ||
	    (walk_view_own_stack(walk) && holds(&walk->window, address, size)))
		return true;
	struct workspace *workspace = walk_workspace(walk);
	uintptr_t end = page_start(address + size - 1) + PAGE;
	walk->window = WINDOW_EMPTY;
	if (!workspace ||
	    !peek_unbuffered(&workspace->peeker, address, workspace->stack, end - address))
		return false;
	walk->window = (struct window){ address, end, (uintptr_t)workspace->stack - address };
	return true;
}

bool walk_read(struct walk *walk, uintptr_t address, uintptr_t *word_out)
{
	if (!walk_view(walk, address, WORD))
		return false;
	*word_out = word_at(address + walk->window.shift);
	return true;
}
