// Lays out, in the free part of a thread's stack, all that the stub needs to run and to restore the
// thread.
#include "trigger/load/borrow.h"

#include "common/signals.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
	RED_ZONE = 128,
	XSAVE_ALIGNMENT = 64,
	SIGNAL_SETXID = 33,
	FLAG_DIRECTION = 1 << 10,
	FLAG_NESTED_TASK = 1 << 14,
	FLAG_ALIGNMENT_CHECK = 1 << 18
};

struct saved_registers {
	uint64_t rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15;
	uint64_t rip, cs, flags, rsp, ss; // As iretq takes them.
};

struct borrow_frame {
	uint64_t blocked, mask_before, pending, scratch[4];
	struct msghdr message;
	struct saved_registers saved;
};

// Addresses in the process, from the top down.
struct layout {
	uint64_t frame, xsave, vector, contents, script;
};

#define FRAME_AT(member) (layout->frame + offsetof(struct borrow_frame, member))

static uint64_t below(uint64_t address, uint64_t size)
{
	return (address - size) / XSAVE_ALIGNMENT * XSAVE_ALIGNMENT;
}

// A signal that came while all were blocked must end the call as it would have without us.
static void script_unblock(const struct stub *stub, const struct layout *layout,
			   const struct tracee *tracee, const struct resumption *resumption,
			   uint64_t held, int interrupted, struct script *script)
{
	int quiet = script_label(script);
	SCRIPT_CALL(script, SYS_rt_sigpending, FRAME_AT(pending), sizeof(uint64_t));
	struct step *check = SCRIPT_CALL(script, stub->interrupts, FRAME_AT(pending), ~held,
					 resumption->unless_flags);
	check->indirect = ARGUMENT(1);
	check->store = FRAME_AT(pending);
	step_jump(check, IF_EQUAL(0), quiet);
	if (resumption->fails_on_signal) {
		script_store(script, stub, FRAME_AT(saved.rax), (uint64_t)-EINTR);
		script_store(script, stub, FRAME_AT(saved.rip), tracee->registers.rip);
	}
	script_mark(script, quiet);
	SCRIPT_CALL(script, SYS_rt_sigprocmask, SIG_SETMASK, FRAME_AT(mask_before), 0,
		    sizeof(uint64_t));
	step_jump(script_load(script, stub, FRAME_AT(pending)), IF_NOT(0), interrupted);
}

static void script_remainder(const struct stub *stub, const struct layout *layout,
			     const struct remainder *remainder, int failed, struct script *script)
{
	struct step *call = SCRIPT_CALL(script, (uint64_t)remainder->number);
	memcpy(call->words + 1, remainder->arguments, sizeof(remainder->arguments));
	if (remainder->vector.size)
		call->words[2] = remainder->has_message ? FRAME_AT(message) : layout->vector;
	call->store = FRAME_AT(pending);
	step_jump(call, IF_SYSCALL_FAILED, failed);
	struct step *sum = SCRIPT_CALL(script, stub->value, FRAME_AT(saved.rax), FRAME_AT(pending));
	sum->indirect = ARGUMENT(1) | ARGUMENT(2);
	sum->store = FRAME_AT(saved.rax);
}

bool thread_borrow(const struct program *program, const struct stub *stub, const struct loan *loan,
		   const struct errand *errand)
{
	const struct tracee *tracee = loan->tracee;
	const struct remainder *remainder = loan->remainder;
	const struct resumption resumption = interruption_resumption(tracee);
	const struct user_regs_struct *r = &resumption.registers;
	struct layout places = { .frame = below(loan->stack_top - RED_ZONE,
						sizeof(struct borrow_frame)) };
	const struct layout *layout = &places;
	// A signal frame holds the same state, so its size is enough.
	places.xsave = below(places.frame, (uint64_t)sysconf(_SC_MINSIGSTKSZ));
	places.vector = below(places.xsave, remainder->vector.size);
	places.contents = below(places.vector, errand ? errand->contents.size : 0);

	struct borrow_frame frame = {
		// A thread that changes the process's ids holds a lock that pthread_create needs,
		// until every other has handled its signal. A blocked fault would be fatal.
		.blocked = ~(SIGNAL_BIT(SIGNAL_SETXID) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) |
			     status_ignored_signals(loan->status)),
		.message = { .msg_iov = (void *)places.vector,
			     .msg_iovlen = BYTES_COUNT(struct iovec, &remainder->vector) },
		.saved = { r->rax, r->rbx, r->rcx, r->rdx,    r->rsi, r->rdi, r->rbp,
			   r->r8,  r->r9,  r->r10, r->r11,    r->r12, r->r13, r->r14,
			   r->r15, r->rip, r->cs,  r->eflags, r->rsp, r->ss },
	};
	// In sigsuspend and its kin, this is the mask from before the call.
	if (ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof(uint64_t), &frame.mask_before) < 0)
		return false;
	frame.blocked |= frame.mask_before;

	struct script script = { 0 };
	int end = script_label(&script);
	if (errand) {
		SCRIPT_CALL(&script, SYS_rt_sigprocmask, SIG_SETMASK, FRAME_AT(blocked), 0,
			    sizeof(uint64_t));
		errand_script_launch(errand, places.contents, FRAME_AT(scratch),
				     r->rax == SYS_restart_syscall, &script);
		// In ppoll and its kin, the status shows the call's own mask.
		uint64_t held = frame.mask_before | status_signals(loan->status, "SigBlk");
		script_unblock(stub, layout, tracee, &resumption, held, end, &script);
	}
	if (remainder->number >= 0)
		script_remainder(stub, layout, remainder, end, &script);
	script_mark(&script, end);
	size_t script_size = script_finish(&script);
	places.script = below(places.contents, script_size);

	SCOPED_BYTES struct bytes stack = { 0 };
	uint8_t *bottom = bytes_extend(&stack, places.frame + sizeof(frame) - places.script);
	if (!bottom)
		return false;
	memcpy(bottom, script.steps, script_size);
	if (errand)
		memcpy(bottom + (places.contents - places.script), errand->contents.data,
		       errand->contents.size);
	if (remainder->vector.size)
		memcpy(bottom + (places.vector - places.script), remainder->vector.data,
		       remainder->vector.size);
	memcpy(bottom + (places.frame - places.script), &frame, sizeof(frame));

	struct user_regs_struct entry = *r;
	entry.rip = stub->enter;
	entry.rsp = entry.rbx = places.script;
	entry.rbp = places.xsave;
	entry.r12 = FRAME_AT(saved);
	entry.orig_rax = UINT64_MAX;
	entry.eflags &= ~(uint64_t)(FLAG_DIRECTION | FLAG_NESTED_TASK | FLAG_ALIGNMENT_CHECK);
	// This one write is the switch: before it nothing has changed, and after it the thread
	// needs no more help.
	if (!program_write(program, places.script, stack.data, stack.size) ||
	    !tracee_set_registers(tracee, &entry))
		return false;
	// The script does the same, but a signal that is pending now would be handled before it.
	if (errand)
		(void)ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof(uint64_t), &frame.blocked);
	return true;
}
