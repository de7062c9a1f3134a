// Stops one thread at a time, the least disturbed first, until one is at a safe point.
#include "trigger/load/launch.h"

#include "common/clock.h"
#include "common/signals.h"
#include "trigger/load/borrow.h"
#include "trigger/load/seccomp.h"
#include "trigger/load/watch.h"
#include "trigger/process/checks.h"

#define REJECTION_LIFE_NS (100 * NS_PER_MS)
// How long threads that a stop disturbs more are left alone while a running one is watched.
#define WATCH_PATIENCE_NS (50 * NS_PER_MS)

enum {
	ROUNDS_BEFORE_DETOURS = 3,
	ROUNDS_BEFORE_TRANSFERS = 20,
	ROUNDS_BEFORE_PARENTS = 40
};

enum attempt {
	NOT_NOW,
	LAUNCHED,
	FAILED
};

// A blocked thread that was not safe. Stopping it again and again could keep a timeout from ever
// running out.
struct rejection {
	pid_t tid;
	uint64_t sp, pc, until_ns;
};

struct candidate {
	pid_t tid;
	enum disturbance disturbance;
};

struct search {
	const struct launch *launch;
	struct bytes rejections, watches, status;
	uint64_t patient_until_ns;
	unsigned round;
	bool watching; // This round met a running thread that cannot be judged yet.
	bool alone;    // The process had one thread when this round began.
	const char *objection;
};

static bool errand_make_ready(const struct launch *launch, bool alone, struct profattach_error *err)
{
	struct errand *errand = launch->errand;
	if (!errand || (errand->contents.size && errand->alone == alone))
		return true;
	errand->alone = alone;
	errand->stub = launch->stub;
	return errand_prepare(launch->program, errand, err);
}

static bool borrow(const struct launch *launch, const struct loan *loan,
		   const struct errand *errand)
{
	uint64_t gate = errand && !errand->alone ? MAILBOX_AT(errand, gate) : 0;
	return (!gate ||
		program_write(launch->program, launch->stub.gate_pointer, &gate, sizeof(gate))) &&
	       thread_borrow(launch->program, &launch->stub, loan, errand);
}

static enum attempt stopped_thread_use(struct search *search, struct tracee *tracee,
				       const struct interruption *interruption,
				       struct image **unread_out, struct profattach_error *err)
{
	const struct launch *launch = search->launch;
	struct program *program = launch->program;
	struct bytes *status = &search->status;
	if (!thread_read(program->process, tracee->tid, "status", status))
		return NOT_NOW;
	bool forgot = seccomp_applies(status) && interruption_forget_time_left(tracee);
	// An ignored signal breaks off a call only because the thread is traced.
	if (tracee->in_group_stop ||
	    (tracee->signal && !(status_ignored_signals(status) & SIGNAL_BIT(tracee->signal))))
		return NOT_NOW;
	bool allowed = seccomp_check(program->process, tracee, status, err);
	if (allowed && forgot)
		interruption_recall_time_left(tracee);
	bool alone = process_status_number(status, "Threads") == 1;
	struct verdict verdict =
		judge_thread(launch->judge, &launch->stub, tracee, status, interruption);
	const struct loan loan = { tracee, status, &interruption->remainder,
				   verdict.free_stack.end };
	struct profattach_error ignored;
	if (allowed && launch->errand && !verdict.objection) {
		allowed = errand_make_ready(launch, alone, err) &&
			  stub_install(program, &launch->stub, err);
		if (allowed && borrow(launch, &loan, launch->errand))
			return LAUNCHED;
	}
	if (interruption->remainder.number >= 0 &&
	    range_size(verdict.free_stack) >= BORROW_STACK_FOR_REMAINDER &&
	    stub_install(program, &launch->stub, &ignored))
		(void)borrow(launch, &loan, NULL);
	if (!allowed || !launch->errand)
		return allowed ? LAUNCHED : FAILED;
	if (verdict.return_slot && search->round >= ROUNDS_BEFORE_DETOURS &&
	    stub_install(program, &launch->stub, &ignored))
		(void)stub_detour(program, &launch->stub, verdict.return_slot);
	if (verdict.objection)
		search->objection = verdict.objection;
	*unread_out = verdict.unread;
	return NOT_NOW;
}

static enum attempt thread_try(struct search *search, pid_t tid, const struct thread_view *view,
			       bool times_out, struct profattach_error *err)
{
	const struct launch *launch = search->launch;
	struct program *program = launch->program;
	struct tracee tracee;
	enum stop_result stop = tracee_stop(program->process, tid, launch->operation, &tracee, err);
	if (stop != STOP_DONE)
		return stop == STOP_FAILED ? FAILED : NOT_NOW;
	stub_leave_detour(program, &launch->stub, &tracee);
	struct interruption interruption = interruption_mend(program, &tracee);
	struct image *unread = NULL;
	enum attempt attempt = stopped_thread_use(search, &tracee, &interruption, &unread, err);
	tracee_release(&tracee);
	bytes_release(&interruption.remainder.vector);

	if (unread && image_cfi(unread))
		return attempt;
	if (attempt == NOT_NOW && !view->running && interruption.waiting && !tracee.signal &&
	    tracee.registers.rip == view->pc && tracee.registers.rsp == view->sp)
		BYTES_APPEND(&search->rejections, struct rejection, tid, view->sp, view->pc,
			     times_out ? UINT64_MAX : clock_now_ns() + REJECTION_LIFE_NS);
	return attempt;
}

static bool is_rejected(const struct search *search, pid_t tid, const struct thread_view *view)
{
	FOR_EACH (const struct rejection, old, &search->rejections)
		if (old->tid == tid && old->sp == view->sp && old->pc == view->pc &&
		    clock_now_ns() < old->until_ns)
			return true;
	return false;
}

// Tries the thread unless that would disturb more than `most`, which is then put in *most.
static enum attempt thread_consider(struct search *search, pid_t tid, enum disturbance *most,
				    struct profattach_error *err)
{
	struct thread_view view;
	enum disturbance allowed = *most;
	*most = DISTURBS_RESULT;
	if (!thread_view_read(search->launch->program->process, tid, &view) ||
	    is_rejected(search, tid, &view))
		return NOT_NOW;
	enum disturbance disturbance = view_disturbance(search->launch->program, tid, &view);
	enum watch_verdict watched =
		watch_look(&search->watches, search->launch->program->process, tid, disturbance);
	search->watching |= watched == WATCH_UNDECIDED;
	if (watched != WATCH_PASSED)
		return NOT_NOW;
	if (disturbance > allowed) {
		*most = disturbance;
		return NOT_NOW;
	}
	if (disturbance == DISTURBS_TRANSFER && !judge_can_finish(search->launch->judge, &view))
		return NOT_NOW;
	if (!search->alone && search->round < ROUNDS_BEFORE_PARENTS &&
	    stop_may_wake_others(search->launch->program->process, tid))
		return NOT_NOW;
	return thread_try(search, tid, &view, disturbance == DISTURBS_TIMEOUT, err);
}

static enum attempt round_run(struct search *search, struct profattach_error *err)
{
	const struct launch *launch = search->launch;
	SCOPED_BYTES struct bytes tids = { 0 };
	SCOPED_BYTES struct bytes later = { 0 };
	(void)process_threads(launch->program->process, &tids);
	search->watching = false;
	search->alone = BYTES_COUNT(pid_t, &tids) == 1;
	if (!errand_make_ready(launch, search->alone, err))
		return FAILED;
	// While the main thread is traced, a signal that the process ignores wakes another.
	pid_t main_tid = launch->program->process->pid;
	FOR_EACH (const pid_t, tid, &tids)
		if (*tid != main_tid)
			BYTES_APPEND(&later, struct candidate, *tid, DISTURBS_NOTHING);
	BYTES_APPEND(&later, struct candidate, main_tid, DISTURBS_NOTHING);
	// Another thread could cancel one that waits in the stub, which would skip its cleanups.
	enum disturbance last = search->alone && search->round >= ROUNDS_BEFORE_TRANSFERS
					? DISTURBS_TRANSFER
					: DISTURBS_TIMEOUT;
	for (enum disturbance level = DISTURBS_NOTHING; level <= last; level++) {
		FOR_EACH (struct candidate, next, &later) {
			if (next->disturbance != level)
				continue;
			enum attempt attempt =
				thread_consider(search, next->tid, &next->disturbance, err);
			if (attempt != NOT_NOW || clock_now_ns() > launch->operation->deadline_ns)
				return attempt;
		}
		if (search->watching && clock_now_ns() < search->patient_until_ns)
			return NOT_NOW;
	}
	search->round++;
	return NOT_NOW;
}

static bool search_run(struct search *search, struct profattach_error *err)
{
	const struct launch *launch = search->launch;
	struct program *program = launch->program;
	const struct process *process = program->process;
	for (uint64_t pause_ns = 50 * NS_PER_US;;) {
		enum attempt attempt = round_run(search, err);
		if (attempt != NOT_NOW)
			return attempt == LAUNCHED;
		if (program_is_gone(program) ||
		    (getpid() != launch->caller && getppid() != launch->caller))
			return fail_program_gone(program, err);
		if (!process_check_running(process, err))
			return false;
		if (!operation_pause(launch->operation, pause_ns, "a safe point", err))
			return err->cause == PROFATTACH_TIMED_OUT &&
			       fail(err, PROFATTACH_TIMED_OUT, 0,
				    "try again with a longer --timeout, " OR_USE_RUN,
				    "timed out waiting for a safe point in process %d: its threads "
				    "were %s",
				    process->pid, search->objection);
		pause_ns += pause_ns < NS_PER_MS ? pause_ns / 16 : 0;
		(void)maps_read(process, &program->maps);
	}
}

bool launch_errand(const struct launch *launch, struct profattach_error *err)
{
	struct search search = { .launch = launch,
				 .patient_until_ns = clock_now_ns() + WATCH_PATIENCE_NS,
				 .objection = "in system calls that cannot be interrupted" };
	bool launched = search_run(&search, err);
	bytes_release(&search.rejections);
	bytes_release(&search.watches);
	bytes_release(&search.status);
	return launched;
}
