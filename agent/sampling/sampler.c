// Keeps a watch on each thread for each sampler, and accounts for the time that samples miss.
#include "agent/sampling/sampler.h"

#include "agent/guest/private.h"
#include "agent/guest/thread.h"
#include "agent/sampling/clocks.h"
#include "common/futex.h"
#include "common/recording.h"
#include "common/sparse.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

// At the tick rate the timer's period only sets how finely samples are weighed.
#define FINE_PERIOD_NS (100 * NS_PER_US)
// A thread that has run this long past its period with no sample has blocked the signal.
#define SILENCE_NS (500 * NS_PER_MS)
#define MASKS_INTERVAL_NS (50 * NS_PER_MS)

static pthread_mutex_t lock; // Guards all but what handlers use. Never held around a callback.
static uint32_t last_serial;
static uint64_t next_follow_ns, next_masks_ns;
static uint16_t next_order[THREADS_MAX], spare_order[THREADS_MAX];

static bool table_map(void *table, size_t size)
{
	void **address = table;
	if (!*address)
		*address = sparse_map(size);
	return *address != NULL;
}

static uint64_t program_cpu_ns(void)
{
	// In this order our own running can only make the result smaller.
	uint64_t process_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID), own_ns = thread_own_cpu_ns();
	return process_ns > own_ns ? process_ns - own_ns : 0;
}

static int sampler_prepare(struct sampler *sampler, uint32_t hz)
{
	if (!table_map(&sampling.stacks, STACK_BUFFERS * sizeof(*sampling.stacks)) ||
	    !table_map(&sampling.key_of_fd, THREADS_MAX * sizeof(*sampling.key_of_fd)) ||
	    !table_map(&sampler->watches, THREADS_MAX * sizeof(*sampler->watches)) ||
	    !table_map(&sampler->order, THREADS_MAX * sizeof(*sampler->order)))
		return ENOMEM;
	int error = timer_signal_claim();
	if (error)
		return error;
	struct timespec tick;
	(void)clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	sampler->tick_ns = (uint64_t)tick.tv_nsec;
	uint64_t period_ns = hz ? NS_PER_S / hz : sampler->tick_ns;
	sampler->timer_period_ns = period_ns > sampler->tick_ns ? period_ns : FINE_PERIOD_NS;
	sampler->fast_period_ns =
		period_ns < sampler->tick_ns && fast_signal_claim() ? period_ns : 0;
	sampler->settled_ns = sampler->count = sampler->ever_used = 0;
	sampler->taken = true;
	return 0;
}

int sampler_create(uint32_t hz, void (*on_sample)(const struct profattach_sample *sample),
		   struct sampler **sampler_out)
{
	if (hz > SAMPLE_HZ_MAX || !on_sample)
		return EINVAL;
	(void)pthread_mutex_lock(&lock);
	struct sampler *sampler = sampling.samplers;
	while (sampler < sampling.samplers + SAMPLERS_MAX && sampler->taken)
		sampler++;
	int error =
		sampler < sampling.samplers + SAMPLERS_MAX ? sampler_prepare(sampler, hz) : EBUSY;
	if (!error) {
		sampler->on_sample = on_sample;
		*sampler_out = sampler;
	}
	(void)pthread_mutex_unlock(&lock);
	return error;
}

static union watch_key watch_key(const struct sampler *sampler, const struct watch *watch)
{
	return (union watch_key){ .serial = atomic_load(&watch->serial),
				  .sampler = (uint16_t)(sampler - sampling.samplers),
				  .watch = (uint16_t)(watch - sampler->watches) };
}

static void watch_begin(struct sampler *sampler, struct watch *watch, pid_t tid, bool with_timer)
{
	watch->tid = tid;
	watch->timer = watch->fast_fd = -1;
	watch->base_ns = clock_read_ns(thread_clock(tid, CPU_CLOCK_EXACT));
	watch->timer_ns = watch->system_ns = 0;
	atomic_store(&watch->reported_ns, 0);
	atomic_store(&watch->mask, MASK_UNSEEN);
	last_serial += last_serial == UINT32_MAX ? 2 : 1;
	atomic_store_explicit(&watch->serial, last_serial, memory_order_release);
	if (with_timer)
		timer_arm(sampler, watch, watch_key(sampler, watch));
}

static void watch_end(struct sampler *sampler, struct watch *watch)
{
	atomic_store(&watch->serial, 0);
	timer_disarm(watch);
	fast_clock_disarm(watch);
	sampler->settled_ns += atomic_load(&watch->reported_ns);
}

// Each timer uses one of the user's queued signals, and the program must not run out of those.
static size_t timers_allowed(const struct sampler *sampler)
{
	struct rlimit limit = { 0 };
	(void)getrlimit(RLIMIT_SIGPENDING, &limit);
	size_t left = limit.rlim_cur / 2;
	for (struct sampler *other = sampling.samplers; other < sampling.samplers + SAMPLERS_MAX;
	     other++)
		if (other != sampler)
			left -= other->count < left ? other->count : left;
	return left;
}

// Merges the sorted thread ids with the watches, which are in the same order.
static void watches_update(struct sampler *sampler, const pid_t *tids, size_t tid_count)
{
	size_t spare = sampler->ever_used - sampler->count, count = 0, old = 0;
	memcpy(spare_order, sampler->order + sampler->count, spare * sizeof(*spare_order));
	for (size_t i = 0; i < tid_count || old < sampler->count;) {
		bool has_old = old < sampler->count;
		struct watch *watch = &sampler->watches[has_old ? sampler->order[old] : 0];
		if (has_old && i < tid_count && watch->tid == tids[i]) {
			next_order[count++] = sampler->order[old++];
			i++;
		} else if (has_old && (i == tid_count || watch->tid < tids[i])) {
			// A listing can skip a thread while others come and go.
			bool alive = tgkill(getpid(), watch->tid, 0) == 0;
			if (!alive)
				watch_end(sampler, watch);
			*(alive ? &next_order[count++] : &spare_order[spare++]) =
				sampler->order[old++];
		} else if (spare || sampler->ever_used < THREADS_MAX) {
			uint16_t index =
				spare ? spare_order[--spare] : (uint16_t)sampler->ever_used++;
			watch_begin(sampler, &sampler->watches[index], tids[i++],
				    sampler->ever_used - spare <= timers_allowed(sampler));
			next_order[count++] = index;
		} else {
			i++;
		}
	}
	memcpy(sampler->order, next_order, count * sizeof(*next_order));
	memcpy(sampler->order + count, spare_order, spare * sizeof(*spare_order));
	sampler->count = count;
}

static void fast_clocks_update(struct sampler *sampler, bool wanted)
{
	for (size_t i = 0; i < sampler->count; i++) {
		struct watch *watch = &sampler->watches[sampler->order[i]];
		if (!wanted || atomic_load(&watch->mask) != MASK_TAKES)
			fast_clock_disarm(watch);
		else if (!watch->fast_tried && watch->timer >= 0)
			fast_clock_arm(sampler, watch, watch_key(sampler, watch));
	}
}

uint64_t samplers_follow_threads(uint64_t now_ns)
{
	(void)pthread_mutex_lock(&lock);
	if (now_ns >= next_follow_ns) {
		next_follow_ns = FUTEX_FOREVER;
		for (size_t i = 0; i < SAMPLERS_MAX; i++) {
			struct sampler *sampler = &sampling.samplers[i];
			if (!atomic_load(&sampler->running))
				continue;
			if (now_ns >= next_masks_ns) {
				handler_masks_update();
				next_masks_ns = now_ns + MASKS_INTERVAL_NS;
			}
			const pid_t *tids;
			size_t count = threads_list(&tids, &next_follow_ns);
			watches_update(sampler, tids, count);
			if (sampler->fast_period_ns)
				fast_clocks_update(sampler, fast_signal_is_ours());
		}
	}
	uint64_t next_ns = next_follow_ns;
	(void)pthread_mutex_unlock(&lock);
	return next_ns;
}

static void begin_on_listener(void *context)
{
	struct sampler *sampler = context;
	(void)pthread_mutex_lock(&lock);
	sampler->base_ns = program_cpu_ns();
	atomic_store(&sampler->running, true);
	next_follow_ns = next_masks_ns = 0;
	threads_expire();
	(void)pthread_mutex_unlock(&lock);
	(void)samplers_follow_threads(clock_now_ns());
}

void sampler_start(struct sampler *sampler)
{
	(void)private_call(begin_on_listener, sampler);
}

static void unsampled_report(const struct sampler *sampler, pid_t tid, uint64_t cpu_ns)
{
	static const uintptr_t mark = STACK_MARK_UNSAMPLED;
	sampler->on_sample(&(struct profattach_sample){
		.tid = tid, .cpu_ns = cpu_ns, .frames = &mark, .frame_count = 1 });
}

// The CPU time that the thread has used beyond `reported_ns`.
static uint64_t watch_owed_ns(const struct watch *watch, uint64_t reported_ns)
{
	uint64_t clock_ns = clock_read_ns(thread_clock(watch->tid, CPU_CLOCK_EXACT));
	uint64_t known_ns = watch->base_ns + reported_ns;
	return clock_ns > known_ns ? clock_ns - known_ns : 0;
}

// Reports each thread that owes more than `slack_ns`. In batches, as callbacks run without the
// lock.
static void threads_settle(struct sampler *sampler, uint64_t slack_ns)
{
	enum {
		BATCH = 64
	};
	struct {
		pid_t tid;
		uint64_t ns;
	} owed[BATCH];
	for (size_t next = 0, count = BATCH; count == BATCH;) {
		(void)pthread_mutex_lock(&lock);
		for (count = 0; next < sampler->count && count < BATCH; next++) {
			struct watch *watch = &sampler->watches[sampler->order[next]];
			uint64_t owed_ns = watch_owed_ns(watch, atomic_load(&watch->reported_ns));
			if (owed_ns <= slack_ns)
				continue;
			owed[count].tid = watch->tid;
			owed[count++].ns = owed_ns;
			atomic_fetch_add(&watch->reported_ns, owed_ns);
		}
		(void)pthread_mutex_unlock(&lock);
		for (size_t i = 0; i < count; i++)
			unsampled_report(sampler, owed[i].tid, owed[i].ns);
	}
}

// Reports what no watch will ever cover: the start and end of threads, and threads that were never
// seen. Returns the number of watches.
static size_t remainder_settle(struct sampler *sampler)
{
	(void)pthread_mutex_lock(&lock);
	// Read first, so that threads which run on meanwhile make the remainder smaller, not
	// larger.
	uint64_t total_ns = program_cpu_ns(), covered_ns = sampler->base_ns + sampler->settled_ns;
	size_t watched = sampler->count;
	for (size_t i = 0; i < watched; i++) {
		const struct watch *watch = &sampler->watches[sampler->order[i]];
		uint64_t reported_ns = atomic_load(&watch->reported_ns);
		covered_ns += reported_ns;
		if (atomic_load(&sampler->running))
			covered_ns += watch_owed_ns(watch, reported_ns);
	}
	uint64_t remainder_ns = total_ns > covered_ns + FINE_PERIOD_NS ? total_ns - covered_ns : 0;
	sampler->settled_ns += remainder_ns;
	(void)pthread_mutex_unlock(&lock);
	if (remainder_ns)
		unsampled_report(sampler, getpid(), remainder_ns);
	return watched;
}

size_t sampler_settle(struct sampler *sampler, bool ending)
{
	if (!atomic_load(&sampler->running))
		return 0;
	threads_settle(sampler, ending ? 0 : SILENCE_NS + sampler->timer_period_ns);
	return remainder_settle(sampler);
}

static void end_on_listener(void *context)
{
	struct sampler *sampler = context;
	(void)pthread_mutex_lock(&lock);
	for (size_t i = 0; i < sampler->count; i++)
		watch_end(sampler, &sampler->watches[sampler->order[i]]);
	if (sampler->fast_period_ns)
		fast_signal_release();
	sampler->count = 0;
	sampler->taken = false;
	(void)pthread_mutex_unlock(&lock);
}

bool sampler_destroy(struct sampler *sampler)
{
	atomic_store(&sampler->running, false);
	if (atomic_load(&sampler->inside))
		return false;
	if (sampler->ever_used) {
		threads_settle(sampler, sampler->tick_ns);
		(void)remainder_settle(sampler);
	}
	// With no listener there are no descriptors either.
	if (!private_call(end_on_listener, sampler))
		end_on_listener(sampler);
	return true;
}

void samplers_drop_descriptors(void)
{
	(void)pthread_mutex_lock(&lock);
	for (size_t i = 0; i < SAMPLERS_MAX; i++)
		fast_clocks_update(&sampling.samplers[i], false);
	(void)pthread_mutex_unlock(&lock);
}

void samplers_abandon(void)
{
	(void)pthread_mutex_lock(&lock);
	for (struct sampler *sampler = sampling.samplers;
	     sampler < sampling.samplers + SAMPLERS_MAX; sampler++) {
		atomic_store(&sampler->running, false);
		for (size_t i = 0; i < sampler->count; i++)
			timer_disarm(&sampler->watches[sampler->order[i]]);
	}
	(void)pthread_mutex_unlock(&lock);
}

void samplers_forget(void)
{
	// Timers and the listener's descriptors do not come through a fork.
	threads_expire();
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	for (size_t i = 0; i < SAMPLERS_MAX; i++) {
		struct sampler *sampler = &sampling.samplers[i];
		if (sampler->taken && sampler->fast_period_ns)
			fast_signal_release();
		if (sampler->watches)
			(void)madvise(sampler->watches, THREADS_MAX * sizeof(*sampler->watches),
				      MADV_DONTNEED);
		*sampler = (struct sampler){ .watches = sampler->watches, .order = sampler->order };
	}
}
