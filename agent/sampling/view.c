// Reads a blocked thread's registers from /proc, and unwinds from there.
#include "agent/sampling/view.h"

#include "agent/guest/private.h"
#include "agent/guest/proc.h"
#include "agent/guest/thread.h"
#include "agent/sampling/threads.h"
#include "agent/unwind/unwind.h"
#include "common/clock.h"
#include "common/scope.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>

enum {
	TEXT_SIZE = 256,
	TRIES = 3
};

uint64_t view_cpu_ns(int tid)
{
	int errno_before = errno;
	uint64_t cpu_ns = clock_read_ns(thread_clock(tid, CPU_CLOCK_EXACT));
	errno = errno_before;
	return cpu_ns;
}

static bool task_read(int tid, const char *name, char text_out[TEXT_SIZE])
{
	char path[64];
	(void)snprintf(path, sizeof(path), "/proc/self/task/%d/%s", tid, name);
	return proc_read(AT_FDCWD, path, text_out, TEXT_SIZE) > 0;
}

static enum profattach_thread_state blocked_state(int tid)
{
	char text[TEXT_SIZE];
	const char *name_end = task_read(tid, "stat", text) ? strrchr(text, ')') : NULL;
	switch (name_end && name_end[1] ? name_end[2] : 'X') {
	case 'D':
		return PROFATTACH_THREAD_UNINTERRUPTIBLE;
	case 'T':
	case 't':
		return PROFATTACH_THREAD_STOPPED;
	case 'X':
	case 'Z':
		return PROFATTACH_THREAD_ENDED;
	default:
		return PROFATTACH_THREAD_WAITING;
	}
}

// The file holds "running", or the call's number, its arguments if it has any, sp and pc.
static void look(int tid, struct profattach_thread_view *view)
{
	char text[TEXT_SIZE], *at;
	view->frame_count = 0;
	view->system_call = -1;
	if (!task_read(tid, "syscall", text)) {
		bool ended = blocked_state(tid) == PROFATTACH_THREAD_ENDED;
		view->state = ended ? PROFATTACH_THREAD_ENDED : PROFATTACH_THREAD_UNKNOWN;
		return;
	}
	view->state = text[0] == 'r' ? PROFATTACH_THREAD_RUNNING : blocked_state(tid);
	if (view->state == PROFATTACH_THREAD_RUNNING || view->state == PROFATTACH_THREAD_ENDED)
		return;
	view->system_call = (int32_t)strtol(text, &at, 10);
	uintptr_t sp = 0, pc = 0;
	while (*at == ' ') {
		sp = pc;
		pc = strtoull(at + 1, &at, 16);
	}
	// A filter may deny the unwinder its usual way of reading.
	SCOPED_FD int memory = prctl(PR_GET_SECCOMP) > 0
				       ? open("/proc/thread-self/mem", O_RDONLY | O_CLOEXEC)
				       : -1;
	view->frame_count = unwind_blocked(memory, pc, sp, view->frames, PROFATTACH_STACK_MAX);
}

struct request {
	int tid;
	struct profattach_thread_view *view;
};

static void take_on_listener(void *context)
{
	const struct request *request = context;
	struct profattach_thread_view *view = request->view;
	if (!threads_are_in_proc())
		return;
	// A thread that ran meanwhile may have left a torn stack.
	for (int tries = TRIES; tries--;) {
		view->cpu_ns = view_cpu_ns(request->tid);
		look(request->tid, view);
		if (!view->frame_count || view_cpu_ns(request->tid) == view->cpu_ns)
			return;
	}
	// It wakes too often to unwind, but where it was blocked is known.
	view->frames[1] = STACK_MARK_CUT;
	view->frame_count = 2;
}

void view_take(int tid, struct profattach_thread_view *view)
{
	view->state = PROFATTACH_THREAD_UNKNOWN;
	view->system_call = -1;
	view->frame_count = 0;
	view->cpu_ns = view_cpu_ns(tid);
	(void)private_call(take_on_listener, &(struct request){ tid, view });
}
