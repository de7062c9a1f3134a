// Watches an errand's mailbox, and tells it when to go ahead and when to leave.
#include "trigger/load/follow.h"

#include "common/clock.h"

#define HANDLERS_CPU_NS (300 * NS_PER_US)
#define FORKS_PATIENCE_NS (500 * NS_PER_MS)
#define MAILBOX_PATIENCE_NS (500 * NS_PER_MS)

static bool mailbox_read(const struct launch *launch, struct mailbox *mailbox)
{
	return program_read(launch->program, launch->errand->mailbox, mailbox, sizeof(*mailbox)) &&
	       mailbox->token == launch->errand->token;
}

static void answer(const struct launch *launch, uint64_t value)
{
	struct mailbox mailbox;
	if (mailbox_read(launch, &mailbox))
		(void)program_write(launch->program, MAILBOX_AT(launch->errand, answer), &value,
				    sizeof(value));
}

static bool state_wait(const struct launch *launch, enum errand_state state,
		       struct mailbox *mailbox, struct profattach_error *err)
{
	for (uint64_t pause_ns = 20 * NS_PER_US;
	     !mailbox_read(launch, mailbox) || mailbox->state < state;
	     pause_ns += pause_ns < NS_PER_MS ? pause_ns / 16 : 0) {
		if (program_is_gone(launch->program))
			return fail_program_gone(launch->program, err);
		if (!operation_pause(launch->operation, pause_ns, "the process to load the agent",
				     err))
			return false;
	}
	return true;
}

struct runner {
	pid_t tid;
	uint64_t cpu_ns; // When it was first seen running.
	bool clear;
};

static bool runner_is_clear(const struct launch *launch, struct runner *runner)
{
	const struct process *process = launch->program->process;
	struct thread_view view;
	if (!thread_view_read(process, runner->tid, &view))
		return true;
	if (!view.running)
		return !judge_is_forking(launch->judge, &launch->stub, &view);
	uint64_t cpu_ns;
	if (!thread_cpu_read(process, runner->tid, &cpu_ns))
		return true;
	if (!runner->cpu_ns)
		runner->cpu_ns = cpu_ns;
	return cpu_ns - runner->cpu_ns > HANDLERS_CPU_NS;
}

// Waits for the forks that are under way, which run no handler that was added meanwhile.
static void forks_wait(const struct launch *launch)
{
	SCOPED_BYTES struct bytes tids = { 0 };
	SCOPED_BYTES struct bytes runners = { 0 };
	(void)process_threads(launch->program->process, &tids);
	FOR_EACH (const pid_t, tid, &tids)
		BYTES_APPEND(&runners, struct runner, *tid);
	uint64_t until_ns = clock_now_ns() + FORKS_PATIENCE_NS;
	struct profattach_error ignored;
	for (bool all_clear = false; !all_clear && clock_now_ns() < until_ns;) {
		all_clear = true;
		FOR_EACH (struct runner, runner, &runners) {
			runner->clear = runner->clear || runner_is_clear(launch, runner);
			all_clear &= runner->clear;
		}
		if (!all_clear &&
		    !operation_pause(launch->operation, 100 * NS_PER_US, "", &ignored))
			return;
	}
}

static bool converse(const struct launch *launch, const struct bytes *library,
		     struct mailbox *mailbox, struct profattach_error *err)
{
	const struct errand *errand = launch->errand;
	if (errand->source == SOURCE_COPY) {
		if (!state_wait(launch, ERRAND_STARTING, mailbox, err))
			return false;
		if (!program_write(launch->program, errand->library, library->data, library->size))
			return fail_program_gone(launch->program, err);
	}
	if (!errand->alone && errand->source != SOURCE_MAPPED) {
		if (!state_wait(launch, ERRAND_ASKING, mailbox, err))
			return false;
		forks_wait(launch);
	}
	answer(launch, ANSWER_GO);
	return state_wait(launch, ERRAND_DONE, mailbox, err);
}

// An answer is lost until the mailbox is there, and the program would wait for it.
static void mailbox_await(const struct launch *launch)
{
	struct operation brief = operation_for_cleanup(launch->operation);
	brief.deadline_ns = clock_now_ns() + MAILBOX_PATIENCE_NS;
	struct launch patient = *launch;
	patient.operation = &brief;
	struct mailbox mailbox;
	struct profattach_error ignored;
	(void)state_wait(&patient, ERRAND_STARTING, &mailbox, &ignored);
}

bool errand_follow(const struct launch *launch, const struct bytes *library,
		   struct mailbox *mailbox_out, struct profattach_error *err)
{
	bool done = converse(launch, library, mailbox_out, err);
	if (!done && mailbox_out->token != launch->errand->token)
		mailbox_await(launch);
	answer(launch, ANSWER_LEAVE);
	mailbox_out->message[sizeof(mailbox_out->message) - 1] = '\0';
	// Forks need not look at the gate again, unless the errand may still be at work.
	const uint64_t none = 0;
	if (done && !launch->errand->alone)
		(void)program_write(launch->program, launch->stub.gate_pointer, &none,
				    sizeof(none));
	// The forks that waited began before the agent had fork handlers, so the agent must not be
	// asked to load a profiler until they are over.
	if (done && !launch->errand->alone && launch->errand->source != SOURCE_MAPPED)
		forks_wait(launch);
	return done;
}
