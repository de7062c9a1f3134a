// Judges a thread by its whole stack. docs/loading.md gives the rules and their reasons.
#include "trigger/load/safepoint.h"

#include "trigger/load/borrow.h"
#include "trigger/load/thread_state.h"

#include <sys/param.h>

enum {
	START_FRAMES_MAX = 2, // clone and start_thread, or the two that call main.
	FORBIDDEN_MAX = 512,
	SCAN_MAX = 256 << 10
};

// These hold a lock that the errand needs, or count on there being one thread, while they wait
// or call back.
static const char *const libc_forbidden[] = { "dl_iterate_phdr", "dlclose",	 "dlmopen",
					      "dlopen",		 "exit",	 "fork",
					      "malloc_info",	 "malloc_stats", NULL };
// These hold nothing at any instruction.
static const char *const libc_plain[] = { "clock_gettime",
					  "clock_nanosleep",
					  "close",
					  "epoll_wait",
					  "getpid",
					  "getppid",
					  "getrandom",
					  "nanosleep",
					  "poll",
					  "pread",
					  "pwrite",
					  "read",
					  "readv",
					  "recv",
					  "send",
					  "select",
					  "sched_yield",
					  "syscall",
					  "usleep",
					  "wait4",
					  "write",
					  "writev",
					  NULL };
// These wait for the program's own locks.
static const char *const libc_locking[] = { "pthread_barrier_wait", "pthread_mutex_lock", "syscall",
					    NULL };
// These hold nothing while they call back.
static const char *const libc_calling[] = { "bsearch", "ftw", "nftw", "qsort", "qsort_r", NULL };
// A loop may spend nearly all its time in these. None throws, forks or returns twice, and each
// has used its return address by the time that it calls on.
static const char *const libc_slow[] = { "calloc", "dlclose",	  "dlopen",  "free",
					 "malloc", "malloc_trim", "realloc", NULL };
static const char *const allocator_entries[] = { "aligned_alloc",  "calloc",  "dallocx", "free",
						 "malloc",	   "mallctl", "mallocx", "memalign",
						 "posix_memalign", "rallocx", "realloc", "sdallocx",
						 "valloc",	   "_ZdaPv",  "_ZdlPv",	 "_ZdlPvm",
						 "_Znam",	   "_Znwm",   NULL };

static bool is_forbidden(const struct judge *judge, uint64_t address)
{
	FOR_EACH (const struct range, function, &judge->forbidden)
		if (range_holds(*function, address))
			return true;
	return false;
}

static void forbid(struct judge *judge, struct range function)
{
	if (function.start && !is_forbidden(judge, function.start))
		bytes_append(&judge->forbidden, &function, sizeof(function));
}

static void allocator_forbid(struct judge *judge, struct image *image)
{
	size_t next = BYTES_COUNT(struct range, &judge->forbidden), first = next;
	for (const char *const *name = allocator_entries; *name; name++)
		forbid(judge, image_symbol(image, *name));
	for (; next < BYTES_COUNT(struct range, &judge->forbidden) && next < first + FORBIDDEN_MAX;
	     next++) {
		SCOPED_BYTES struct bytes reached = { 0 };
		code_jump_targets(image, BYTES_ITEMS(struct range, &judge->forbidden)[next],
				  &reached);
		FOR_EACH (const struct range, function, &reached)
			forbid(judge, *function);
	}
}

void judge_prepare(struct judge *judge, struct program *program)
{
	judge->program = program;
	struct image *libc = program->libc;
	for (const char *const *name = libc_forbidden; *name; name++)
		forbid(judge, image_symbol(libc, *name));
	for (struct image *image = program->images; image; image = image->next)
		if (image->is_allocator)
			allocator_forbid(judge, image);
	(void)image_cfi(libc);
	(void)image_cfi(program->executable);

	// glibc describes its thread descriptor for debuggers.
	struct {
		uint32_t bits, count, offset;
	} field = { 0 };
	(void)program_read(program, image_symbol(libc, "_thread_db_pthread_tid").start, &field,
			   sizeof(field));
	judge->tid_offset = field.offset;
	(void)program_read(program, image_symbol(libc, "_thread_db_sizeof_pthread").start,
			   &judge->descriptor_size, sizeof(judge->descriptor_size));
}

void judge_release(struct judge *judge)
{
	bytes_release(&judge->forbidden);
	bytes_release(&judge->pure);
	bytes_release(&judge->frames.items);
}

static bool is_one_of(const struct judge *judge, const struct frame *frame,
		      const char *const *names)
{
	for (; *names; names++)
		if (range_holds(image_symbol(judge->program->libc, *names), frame->address))
			return true;
	return false;
}

static bool is_pure(struct judge *judge, const struct frame *frame)
{
	struct program *program = judge->program;
	if (frame->image == program->vdso)
		return true;
	if (!judge->pure.size)
		code_chosen_routines(program, program->libc, &judge->pure);
	struct range function = image_function(program->libc, frame->address);
	FOR_EACH (const uint64_t, routine, &judge->pure)
		if (range_holds(function, *routine))
			return true;
	return false;
}

static bool is_system(const struct judge *judge, const struct frame *frame)
{
	const struct program *program = judge->program;
	return frame->image && (frame->image == program->libc || frame->image == program->vdso);
}

// Below code without unwind data, any word that could be a return address is taken as one.
static const char *rest_scan(struct judge *judge, struct range rest)
{
	static const char unknown[] =
		"in code without unwind data, over a stack that may be unsafe";
	struct program *program = judge->program;
	SCOPED_BYTES struct bytes words = { 0 };
	size_t size = range_size(rest) / sizeof(uint64_t) * sizeof(uint64_t);
	if (size > SCAN_MAX || !bytes_extend(&words, size) ||
	    !program_read(program, rest.end - size, words.data, size))
		return unknown;
	FOR_EACH (const uint64_t, word, &words) {
		const struct mapping *mapping = maps_at(&program->maps, *word);
		// The start of a function is a pointer to it, never a return address.
		if (mapping && mapping->executable &&
		    ((is_forbidden(judge, *word) && is_forbidden(judge, *word - 1)) ||
		     code_returns_from_signal(program, *word)))
			return unknown;
	}
	return NULL;
}

// Judges frames that are all beneath the code that runs now.
static const char *callers_judge(struct judge *judge, const struct frame *frame,
				 const struct frame *end, bool waiting)
{
	for (; frame < end; frame++) {
		if (frame->image == judge->program->loader)
			return "inside the dynamic loader";
		bool in_allocator = frame->image && frame->image->is_allocator;
		// An allocator's functions cannot be told from others in the same file, nor seen
		// where they were inlined; but it does not wait for input while it is at work.
		if (in_allocator && (!waiting || is_forbidden(judge, frame->address)))
			return "in code that may be the program's own allocator";
		bool is_entry = frame + 1 == end || !is_system(judge, frame + 1);
		if (is_forbidden(judge, frame->address) ||
		    (is_system(judge, frame) && is_entry && !is_one_of(judge, frame, libc_calling)))
			return "in a function that the C library called";
	}
	return NULL;
}

// Judges the frames of the C library at the top of the stack, of which `entry` is the outermost.
static const char *library_judge(struct judge *judge, const struct frame *top,
				 const struct frame *entry, const struct interruption *interruption)
{
	static const char inside[] = "inside the C library, as in malloc, dlopen or fork";
	for (const struct frame *frame = top; frame <= entry; frame++)
		if (frame->image == judge->program->loader || is_forbidden(judge, frame->address))
			return inside;
	if (interruption->waiting)
		return !interruption->on_lock || is_one_of(judge, entry, libc_locking) ? NULL
										       : inside;
	return is_one_of(judge, entry, libc_plain) || (top == entry && is_pure(judge, entry))
		       ? NULL
		       : inside;
}

// Leaves out the frames that start every thread.
static const struct frame *start_frames_skip(const struct judge *judge, const struct frame *top,
					     const struct frame *end)
{
	if (end - top > 1 && !is_system(judge, end - 1) && is_system(judge, end - 2))
		end--;
	for (int i = 0; i < START_FRAMES_MAX && end > top && is_system(judge, end - 1); i++)
		end--;
	return end;
}

static void stack_judge(struct judge *judge, const struct stub *stub, struct range stack,
			const struct interruption *interruption, struct verdict *verdict)
{
	const struct frames *frames = &judge->frames;
	const struct frame *top = BYTES_ITEMS(struct frame, &frames->items);
	const struct frame *end = top + BYTES_COUNT(struct frame, &frames->items);
	const struct frame *last = end - 1, *own = top;
	if (frames->end == FRAMES_WHOLE)
		end = start_frames_skip(judge, top, end);
	while (own < end && (is_system(judge, own) || own->image == judge->program->loader))
		own++;

	if (frames->end == FRAMES_DEFERRED)
		verdict->unread = last->image;
	if (frames->end == FRAMES_SIGNAL)
		verdict->objection = "in a signal handler";
	else if (own == end || verdict->unread || range_holds(stub->code, last->address))
		verdict->objection = "starting, ending or inside the C library";
	else if (!range_holds(stack, frames->last_sp))
		verdict->objection = "on a stack of the program's own making";
	else if (frames->end == FRAMES_STUCK)
		verdict->objection = rest_scan(judge, (struct range){ frames->last_sp, stack.end });
	if (!verdict->objection)
		verdict->objection = callers_judge(judge, own, end,
						   interruption->waiting && !interruption->on_lock);
	if (verdict->objection || own == top)
		return;
	verdict->objection = library_judge(judge, top, own - 1, interruption);
	if (verdict->objection && own - 1 > top && is_one_of(judge, own - 1, libc_slow))
		verdict->return_slot = own[-1].return_slot;
}

// Only then is the stack pointer known not to be in an array on the stack, as a coroutine's may
// be, with live frames below it.
static bool reaches_start(const struct judge *judge)
{
	size_t count = BYTES_COUNT(struct frame, &judge->frames.items);
	return judge->frames.end == FRAMES_WHOLE && count > 1 &&
	       is_system(judge, BYTES_ITEMS(struct frame, &judge->frames.items) + count - 2);
}

// A handler must stay on the stack that it has, or the next signal could be put on top of it.
static bool may_be_in_handler(struct judge *judge, struct range stack)
{
	const struct frames *frames = &judge->frames;
	return frames->end == FRAMES_SIGNAL || !range_holds(stack, frames->last_sp) ||
	       (frames->end != FRAMES_WHOLE &&
		rest_scan(judge, (struct range){ frames->last_sp, stack.end }));
}

static struct range free_stack_find(struct judge *judge, struct range stack, uint64_t sp)
{
	uint64_t top = reaches_start(judge) ? sp
		       : may_be_in_handler(judge, stack)
			       ? 0
			       : MIN(sp, stack_deepest_use(judge->program, stack));
	return (struct range){ stack.start, MAX(stack.start, top) };
}

struct verdict judge_thread(struct judge *judge, const struct stub *stub,
			    const struct tracee *tracee, const struct bytes *status,
			    const struct interruption *interruption)
{
	struct thread_state state = thread_state_read(judge->program, tracee, status,
						      judge->tid_offset, judge->descriptor_size);
	struct verdict verdict = { .objection = state.objection };
	if (verdict.objection)
		return verdict;
	frames_walk(judge->program, &tracee->registers, &judge->frames);
	if (judge->frames.items.failed)
		return (struct verdict){ .objection = "too deep to unwind" };
	stack_judge(judge, stub, state.stack, interruption, &verdict);
	if (!verdict.objection || verdict.return_slot || interruption->remainder.number >= 0)
		verdict.free_stack = free_stack_find(judge, state.stack, tracee->registers.rsp);
	if (range_size(verdict.free_stack) < BORROW_STACK_FOR_ERRAND) {
		verdict.objection = verdict.objection ? verdict.objection : "short of stack";
		verdict.return_slot = 0;
	}
	return verdict;
}

bool judge_can_finish(struct judge *judge, const struct thread_view *view)
{
	struct range stack = first_stack(judge->program);
	frames_walk_blocked(judge->program, view->pc, view->sp, &judge->frames);
	return range_holds(stack, view->sp) && !judge->frames.items.failed &&
	       range_size(free_stack_find(judge, stack, view->sp)) >= BORROW_STACK_FOR_ERRAND;
}

bool judge_is_forking(struct judge *judge, const struct stub *stub, const struct thread_view *view)
{
	if (range_holds(stub->code, view->pc))
		return false;
	struct range fork = image_symbol(judge->program->libc, "fork");
	frames_walk_blocked(judge->program, view->pc, view->sp, &judge->frames);
	FOR_EACH (const struct frame, frame, &judge->frames.items)
		if (range_holds(fork, frame->address))
			return true;
	return false;
}
