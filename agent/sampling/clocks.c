// Arms the clocks that signal a thread while it runs, and never while it is in a system call.
#include "agent/sampling/clocks.h"

#include "agent/guest/thread.h"
#include "common/clock.h"
#include "common/scope.h"
#include "common/signals.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))

// glibc's sigaction refuses its own signals.
struct kernel_sigaction {
	void (*handler)(int, siginfo_t *, void *);
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

// An alternate stack may be far too small for a signal's frame. But a runtime that takes even its
// routine signals there, as Go does with SIGURG, has thread stacks that are smaller still.
static int handler_flags(void)
{
	struct sigaction urgent = { 0 };
	(void)sigaction(SIGURG, NULL, &urgent);
	return SA_SIGINFO | SA_RESTART | (urgent.sa_flags & SA_ONSTACK);
}

// What our handlers block: all but the signals that the program ignores. The kernel drops those
// only while they are not blocked, and would else interrupt another thread's call for them.
static uint64_t handler_mask(void)
{
	uint64_t mask = UINT64_MAX;
	for (int number = 1; number < __SIGRTMIN; number++) {
		struct sigaction action;
		bool harmless = number == SIGCHLD || number == SIGWINCH || number == SIGCONT;
		if (sigaction(number, NULL, &action) == 0 &&
		    (action.sa_handler == SIG_IGN || (harmless && action.sa_handler == SIG_DFL)))
			mask &= ~SIGNAL_BIT(number);
	}
	return mask;
}

static long action_swap(int number, const struct kernel_sigaction *wanted,
			struct kernel_sigaction *before)
{
	return syscall(SYS_rt_sigaction, number, wanted, before, sizeof(wanted->mask));
}

static void mask_set(int number, void (*handler)(int, siginfo_t *, void *), uint64_t mask)
{
	struct kernel_sigaction action, before;
	if (action_swap(number, NULL, &action) < 0 || action.handler != handler ||
	    !((action.mask ^ mask) & ~UNBLOCKABLE))
		return;
	action.mask = mask;
	// The program may have taken the signal in between.
	if (action_swap(number, &action, &before) == 0 && before.handler != handler)
		(void)action_swap(number, &before, NULL);
}

void handler_masks_update(void)
{
	uint64_t mask = handler_mask();
	mask_set(TIMER_SIGNAL, timer_signal_sigsafe, mask);
	mask_set(FAST_SIGNAL, fast_signal_sigsafe, mask);
}

int timer_signal_claim(void)
{
	struct kernel_sigaction action;
	if (action_swap(TIMER_SIGNAL, NULL, &action) < 0)
		return errno;
	if (action.handler == timer_signal_sigsafe)
		return 0;
	// glibc put its handler there when our first thread was made.
	if (!(action.flags & SA_SIGINFO) || (uintptr_t)action.handler <= (uintptr_t)SIG_IGN)
		return EBUSY;
	sampling.libc_handler = action.handler;
	action.handler = timer_signal_sigsafe;
	action.flags = (action.flags & ~(unsigned long)SA_ONSTACK) | (unsigned)handler_flags();
	action.mask = UINT64_MAX;
	return action_swap(TIMER_SIGNAL, &action, NULL) < 0 ? errno : 0;
}

void timer_arm(const struct sampler *sampler, struct watch *watch, union watch_key key)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = TIMER_SIGNAL,
				  .sigev_value.sival_ptr = key.pointer,
				  ._sigev_un._tid = watch->tid };
	int timer;
	if (syscall(SYS_timer_create, thread_clock(watch->tid, CPU_CLOCK_EXACT), &event, &timer) <
	    0)
		return;
	watch->timer = timer;
	struct timespec period = clock_timespec(sampler->timer_period_ns);
	(void)syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){ period, period }, NULL);
}

void timer_disarm(struct watch *watch)
{
	if (watch->timer >= 0)
		(void)syscall(SYS_timer_delete, watch->timer);
	watch->timer = -1;
}

bool fast_signal_is_ours(void)
{
	struct sigaction action;
	return sigaction(FAST_SIGNAL, NULL, &action) == 0 &&
	       action.sa_sigaction == fast_signal_sigsafe;
}

bool fast_signal_claim(void)
{
	// A service's filter may kill for perf_event_open, and we cannot read the filter.
	struct sigaction action;
	if (prctl(PR_GET_SECCOMP) > 0 || sigaction(FAST_SIGNAL, NULL, &action) < 0 ||
	    action.sa_handler != SIG_DFL)
		return false;
	action = (struct sigaction){ .sa_sigaction = fast_signal_sigsafe,
				     .sa_flags = handler_flags() };
	// Unlike sigfillset, this includes the timer's signal.
	memset(&action.sa_mask, 0xff, sizeof(action.sa_mask));
	return sigaction(FAST_SIGNAL, &action, NULL) == 0;
}

void fast_signal_release(void)
{
	if (fast_signal_is_ours())
		(void)signal(FAST_SIGNAL, SIG_DFL);
}

void fast_clock_arm(const struct sampler *sampler, struct watch *watch, union watch_key key)
{
	watch->fast_tried = true;
	// With kernel time it would signal inside system calls, and cut them short.
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .size = PERF_ATTR_SIZE_VER0,
					      .config = PERF_COUNT_SW_TASK_CLOCK,
					      .sample_period = sampler->fast_period_ns,
					      .disabled = true,
					      .exclude_kernel = true,
					      .exclude_hv = true };
	SCOPED_FD int fd = (int)syscall(SYS_perf_event_open, &attributes, watch->tid, -1, -1,
					PERF_FLAG_FD_CLOEXEC);
	// Half of the table stays free for clients.
	if (fd < 0 || fd >= THREADS_MAX || fd >= getdtablesize() / 2)
		return;
	sampling.key_of_fd[fd] = key.bits;
	if (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, watch->tid }) < 0 ||
	    fcntl(fd, F_SETSIG, FAST_SIGNAL) < 0 || fcntl(fd, F_SETFL, O_ASYNC) < 0 ||
	    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
		return;
	watch->fast_fd = fd_take(&fd);
	atomic_store(&watch->fast, true);
}

void fast_clock_disarm(struct watch *watch)
{
	fd_release(&watch->fast_fd);
	atomic_store(&watch->fast, false);
	watch->fast_tried = false;
}
