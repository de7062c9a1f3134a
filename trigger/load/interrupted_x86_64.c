// Knows what each system call does when a ptrace stop interrupts it; see signal(7).
#include "trigger/load/interrupted.h"

#include "common/signals.h"
#include "trigger/load/reading.h"
#include "trigger/load/seccomp.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>

// The kernel's own results, which only a tracer sees.
enum {
	RESTART_UNLESS_HANDLER_FORBIDS = -512,
	RESTART_ALWAYS = -513,
	RESTART_UNLESS_HANDLER = -514,
	RESTART_WITH_TIME_LEFT = -516,
};

enum {
	SYSCALL_INSTRUCTION_SIZE = 2
};

static bool has_time_left(const struct thread_view *view)
{
	return view->number == SYS_nanosleep || view->number == SYS_clock_nanosleep ||
	       view->number == SYS_poll || (view->number == SYS_futex && view->arguments[3]);
}

static bool has_own_mask(const struct thread_view *view)
{
	return view->number == SYS_ppoll || view->number == SYS_pselect6 ||
	       view->number == SYS_epoll_pwait || view->number == SYS_epoll_pwait2 ||
	       view->number == SYS_rt_sigsuspend;
}

static enum disturbance transfer_disturbance(const struct program *program, pid_t tid,
					     const struct transfer *transfer,
					     const uint64_t *arguments)
{
	if (transfer->receives) {
		// A second call could wait for that many bytes anew, and so for ever.
		int least = read_minimum(program->process, tid, (int)arguments[0]);
		if (least > 1)
			return DISTURBS_PIECES;
		if (!(transfer_flags(transfer, arguments) & MSG_WAITALL))
			return least < 0 ? DISTURBS_TIMEOUT : DISTURBS_NOTHING;
	}
	return transfer_can_go_on(program, transfer, arguments) ? DISTURBS_TRANSFER
								: DISTURBS_PIECES;
}

static enum disturbance call_disturbance(const struct thread_view *view)
{
	const uint64_t *arguments = view->arguments;
	switch (view->number) {
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (int)arguments[3] < 0 ? DISTURBS_NOTHING : DISTURBS_TIMEOUT;
	case SYS_epoll_pwait2:
	case SYS_semtimedop:
		return arguments[3] ? DISTURBS_TIMEOUT : DISTURBS_NOTHING;
	case SYS_rt_sigtimedwait:
		return arguments[2] ? DISTURBS_TIMEOUT : DISTURBS_NOTHING;
	case SYS_io_getevents: // With more to wait for, it returns those that it has.
		return arguments[1] <= 1 ? DISTURBS_TIMEOUT : DISTURBS_PIECES;
	case SYS_recvmmsg:
	case SYS_sendfile:
	case SYS_sendmmsg:
		return DISTURBS_PIECES;
	case SYS_io_uring_enter: // Having submitted, it reports that and waits no more.
		return arguments[1] ? DISTURBS_RESULT : DISTURBS_TIMEOUT;
	case SYS_connect:
	case SYS_openat:
		return DISTURBS_TIMEOUT;
	case SYS_accept:
	case SYS_accept4:
	case SYS_clock_nanosleep:
	case SYS_fcntl:
	case SYS_flock:
	case SYS_futex:
	case SYS_mq_timedreceive:
	case SYS_mq_timedsend:
	case SYS_msgrcv:
	case SYS_msgsnd:
	case SYS_nanosleep:
	case SYS_pause:
	case SYS_poll:
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_restart_syscall:
	case SYS_rt_sigsuspend:
	case SYS_select:
	case SYS_semop:
	case SYS_wait4:
	case SYS_waitid:
		return DISTURBS_NOTHING;
	default:
		return DISTURBS_RESULT;
	}
}

enum disturbance view_disturbance(const struct program *program, pid_t tid,
				  const struct thread_view *view)
{
	if (view->running)
		return DISTURBS_RUNNING;
	const struct transfer *transfer = transfer_find(view->number);
	if (transfer)
		return transfer_disturbance(program, tid, transfer, view->arguments);
	enum disturbance by_call = call_disturbance(view);
	if (by_call != DISTURBS_NOTHING)
		return by_call;
	SCOPED_BYTES struct bytes status = { 0 };
	if (!(has_time_left(view) || has_own_mask(view)) ||
	    !thread_read(program->process, tid, "status", &status))
		return DISTURBS_NOTHING;
	if (has_time_left(view))
		return seccomp_applies(&status) ? DISTURBS_FILTERED : DISTURBS_NOTHING;
	// A stop lifts the call's mask for a moment, which may let such a signal be handled.
	uint64_t pending = status_signals(&status, "SigPnd") | status_signals(&status, "ShdPnd");
	return pending & status_signals(&status, "SigBlk") ? DISTURBS_TIMEOUT : DISTURBS_NOTHING;
}

bool stop_may_wake_others(const struct process *process, pid_t tid)
{
	SCOPED_BYTES struct bytes text = { 0 };
	if (!thread_read(process, tid, "children", &text) || !text.size ||
	    !thread_read(process, tid, "status", &text))
		return false;
	// With SIG_IGN the kernel sends none at all.
	uint64_t unaffected = status_signals(&text, "SigIgn") | status_signals(&text, "SigBlk");
	return status_ignored_signals(&text) & ~unaffected & SIGNAL_BIT(SIGCHLD);
}

static void restart(struct tracee *tracee)
{
	tracee->registers.rax = (uint64_t)RESTART_UNLESS_HANDLER;
	(void)tracee_set_registers(tracee, &tracee->registers);
}

static struct remainder remainder_find(const struct program *program, const struct tracee *tracee)
{
	const struct user_regs_struct *r = &tracee->registers;
	const uint64_t arguments[SYSCALL_ARGUMENTS] = {
		r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9
	};
	const struct transfer *transfer = transfer_find((long)r->orig_rax);
	return transfer && (long)r->rax > 0
		       ? transfer_remainder(program, tracee->tid, transfer, arguments, r->rax)
		       : (struct remainder){ .number = -1 };
}

static bool will_restart(const struct user_regs_struct *registers)
{
	long result = (long)registers->rax;
	return (long)registers->orig_rax >= 0 &&
	       (result == RESTART_UNLESS_HANDLER_FORBIDS || result == RESTART_ALWAYS ||
		result == RESTART_UNLESS_HANDLER || result == RESTART_WITH_TIME_LEFT);
}

struct interruption interruption_mend(const struct program *program, struct tracee *tracee)
{
	const struct user_regs_struct *r = &tracee->registers;
	// The kernel turns this back into EINTR if a handler of the program runs. A descriptor
	// is closed even when close fails.
	if ((long)r->orig_rax >= 0 && (long)r->rax == -EINTR && r->orig_rax != SYS_close)
		restart(tracee);
	struct interruption found = { .remainder = remainder_find(program, tracee) };
	found.waiting = will_restart(r) || found.remainder.number >= 0;
	// Conditions, semaphores and joins wait with a bit set; locks do not.
	found.on_lock =
		r->orig_rax == SYS_futex && ((int)r->rsi & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET;
	// A fork that is to be tried again is no wait, and holds the allocator's locks.
	if ((long)r->rax == RESTART_ALWAYS && r->orig_rax != SYS_futex)
		found.waiting = false;
	return found;
}

bool interruption_forget_time_left(struct tracee *tracee)
{
	const struct user_regs_struct *r = &tracee->registers;
	if (!will_restart(r) || (long)r->rax != RESTART_WITH_TIME_LEFT)
		return false;
	restart(tracee);
	return true;
}

void interruption_recall_time_left(struct tracee *tracee)
{
	tracee->registers.rax = (uint64_t)RESTART_WITH_TIME_LEFT;
	(void)tracee_set_registers(tracee, &tracee->registers);
}

struct resumption interruption_resumption(const struct tracee *tracee)
{
	struct resumption resumption = { tracee->registers };
	struct user_regs_struct *r = &resumption.registers;
	if (!will_restart(r))
		return resumption;
	long result = (long)r->rax;
	resumption.fails_on_signal = result != RESTART_ALWAYS;
	resumption.unless_flags = result == RESTART_UNLESS_HANDLER_FORBIDS ? SA_RESTART : 0;
	r->rax = result == RESTART_WITH_TIME_LEFT ? SYS_restart_syscall : r->orig_rax;
	r->rip -= SYSCALL_INSTRUCTION_SIZE;
	return resumption;
}
