// The signal handlers that turn a clock's expiry into a sample. No other handler interrupts them.
#include "agent/sampling/state.h"

#include "agent/guest/thread.h"
#include "agent/unwind/unwind.h"
#include "common/clock.h"

#include <errno.h>

struct sampling_state sampling;

static struct stack_buffer *stack_buffer_take(pid_t tid)
{
	enum {
		USUAL_SPREAD = 16
	};
	for (unsigned i = (unsigned)tid % USUAL_SPREAD; i < STACK_BUFFERS; i++)
		if (!atomic_exchange_explicit(&sampling.stacks[i].taken, true,
					      memory_order_acquire))
			return &sampling.stacks[i];
	return NULL;
}

// The stack goes in a buffer of ours, as the thread may have little of its own left.
static void sample_deliver(const struct sampler *sampler, struct watch *watch, uint64_t cpu_ns,
			   const ucontext_t *context)
{
	struct stack_buffer *buffer = stack_buffer_take(watch->tid);
	if (!buffer)
		return;
	atomic_fetch_add_explicit(&watch->reported_ns, cpu_ns, memory_order_relaxed);
	sampler->on_sample(&(struct profattach_sample){
		.tid = watch->tid,
		.cpu_ns = cpu_ns,
		.frames = buffer->frames,
		.frame_count = unwind_context(context, buffer->frames, STACK_DEPTH_MAX),
		.context = context,
	});
	atomic_store_explicit(&buffer->taken, false, memory_order_release);
}

// The time since the last sample. The timer is only checked at a tick, and its signal waits for
// the end of a system call, so overruns carry most of that.
static uint64_t timer_weight(const struct sampler *sampler, struct watch *watch, int overruns)
{
	watch->timer_ns += ((uint64_t)overruns + 1) * sampler->timer_period_ns;
	uint64_t reported_ns = atomic_load_explicit(&watch->reported_ns, memory_order_relaxed);
	uint64_t owed_ns = watch->timer_ns > reported_ns ? watch->timer_ns - reported_ns : 0;
	if (!atomic_load_explicit(&watch->fast, memory_order_relaxed))
		return owed_ns;

	// The fast clock has the user time, so only ticks that fell in the kernel count here.
	// Reading the total first keeps a tick between the two reads from passing for one of those.
	uint64_t total_ns = clock_read_ns(thread_clock(0, CPU_CLOCK_TICKED));
	uint64_t user_ns = clock_read_ns(thread_clock(0, CPU_CLOCK_TICKED_USER));
	if (total_ns <= user_ns + watch->system_ns)
		return 0;
	uint64_t most_ns = 2 * (total_ns - user_ns - watch->system_ns);
	watch->system_ns = total_ns - user_ns;
	return owed_ns < most_ns ? owed_ns : most_ns;
}

static void signal_handle(union watch_key key, const siginfo_t *info, const ucontext_t *context)
{
	if (key.sampler >= SAMPLERS_MAX || !key.serial)
		return;
	int errno_before = errno;
	struct sampler *sampler = &sampling.samplers[key.sampler];
	// Sequentially consistent: either we see it stopped, or whoever stopped it sees us inside.
	atomic_fetch_add(&sampler->inside, 1);
	struct watch *watch = atomic_load(&sampler->running) ? &sampler->watches[key.watch] : NULL;
	if (watch && atomic_load_explicit(&watch->serial, memory_order_acquire) == key.serial) {
		if (context->uc_sigmask.__val[0] >> (FAST_SIGNAL - 1) & 1) {
			atomic_store(&watch->mask, MASK_BLOCKS);
			atomic_store(&watch->fast, false);
		} else if (atomic_load(&watch->mask) == MASK_UNSEEN) {
			atomic_store(&watch->mask, MASK_TAKES);
		}
		uint64_t cpu_ns = info->si_code == SI_TIMER
					  ? timer_weight(sampler, watch, info->si_overrun)
					  : sampler->fast_period_ns;
		if (cpu_ns)
			sample_deliver(sampler, watch, cpu_ns, context);
	}
	atomic_fetch_sub(&sampler->inside, 1);
	errno = errno_before;
}

void timer_signal_sigsafe(int number, siginfo_t *info, void *context)
{
	if (info->si_code == SI_TIMER)
		signal_handle((union watch_key){ .pointer = info->si_ptr }, info, context);
	else
		sampling.libc_handler(number, info, context);
}

void fast_signal_sigsafe(int number, siginfo_t *info, void *context)
{
	(void)number;
	if (info->si_code == POLL_IN && (unsigned)info->si_fd < THREADS_MAX)
		signal_handle((union watch_key){ .bits = sampling.key_of_fd[info->si_fd] }, info,
			      context);
}
