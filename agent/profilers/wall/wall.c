// The wall-clock profiler. Client data: hz=N
//
// Each look gives every thread the time since the last one. A blocked thread is unwound from
// outside, and only when it has moved. A running thread's time goes to its next CPU sample.
#include "agent/profilers/setting.h"
#include "agent/profilers/wall/calls.h"
#include "common/clock.h"
#include "common/recording.h"
#include "common/sparse.h"
#include "common/stack.h"
#include "common/varint.h"

#include <profattach/profiler.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	DEFAULT_HZ = 100,
	DEFAULT_PAUSE_PER_COST = 66, // With many threads the default rate falls, to 1.5% of a core.
	TIDS_MAX = 1 << 16,
};
// A wait that goes on is written in pieces, so that a killed process loses little of it.
#define PIECE_NS (100 * NS_PER_MS)
#define PIECE_PER_THREAD_NS (400 * NS_PER_US)

struct thread {
	int tid, system_call;
	enum profattach_thread_state state;
	uint64_t cpu_ns, unwritten_ns;
	uintptr_t *frames;
	size_t frame_count;
};

static const uintptr_t unsampled = STACK_MARK_UNSAMPLED;
static const struct profattach_host *host;
static struct profattach_event wall;
static atomic_uint *running_us; // By thread id: running time that has no stack yet.
static struct thread *threads;	// By thread id.
static size_t thread_count;
static uint64_t period_ns, last_look_ns;
static bool paced, told_blind;
static unsigned jitter_seed = 1;

static void event_write(int tid, uint64_t ns, uint8_t state, const char *call,
			const uintptr_t *frames, size_t frame_count)
{
	enum {
		CALL_MAX = 32
	};
	uint8_t payload[VARINT_MAX + sizeof(state) + sizeof(uint16_t) + CALL_MAX];
	uint16_t length = (uint16_t)strlen(call);
	uint8_t *at = varint_put(payload, ns);
	*at++ = state;
	at = mempcpy(mempcpy(at, &length, sizeof(length)), call, length);
	host->event_write(&wall, payload, (size_t)(at - payload), frames, frame_count, tid);
}

static void running_write(int tid, int about, const uintptr_t *frames, size_t frame_count)
{
	uint64_t us = atomic_load(&running_us[tid]) ? atomic_exchange(&running_us[tid], 0) : 0;
	if (us)
		event_write(about, us * NS_PER_US, PROFATTACH_THREAD_RUNNING, "", frames,
			    frame_count);
}

static void on_sample(const struct profattach_sample *sample)
{
	if (sample->context)
		running_write(sample->tid, 0, sample->frames, sample->frame_count);
}

static void wait_write(struct thread *thread)
{
	if (!thread->unwritten_ns)
		return;
	char number[24] = "";
	const char *call = call_name(thread->system_call);
	if (!call && thread->system_call >= 0)
		(void)snprintf(number, sizeof(number), "system call %d", thread->system_call);
	event_write(thread->tid, thread->unwritten_ns,
		    thread->state == PROFATTACH_THREAD_UNKNOWN ? PROFATTACH_THREAD_WAITING
							       : thread->state,
		    call ? call : number, thread->frames ? thread->frames : &unsampled,
		    thread->frames ? thread->frame_count : 1);
	thread->unwritten_ns = 0;
}

static void thread_end(struct thread *thread)
{
	wait_write(thread);
	running_write(thread->tid, thread->tid, &unsampled, 1);
	free(thread->frames);
}

static void thread_renew(struct thread *thread)
{
	static struct profattach_thread_view view;
	host->thread_view(thread->tid, &view);
	size_t size = view.frame_count * sizeof(*view.frames);
	thread->cpu_ns = view.cpu_ns;
	if (view.state == thread->state && view.system_call == thread->system_call &&
	    view.frame_count == thread->frame_count &&
	    (!size || memcmp(view.frames, thread->frames, size) == 0))
		return;
	wait_write(thread);
	free(thread->frames);
	thread->frames = size ? malloc(size) : NULL;
	thread->frame_count = thread->frames ? view.frame_count : 0;
	if (thread->frames)
		memcpy(thread->frames, view.frames, size);
	thread->state = view.state;
	thread->system_call = view.system_call;
}

static void thread_look(struct thread *thread, uint64_t elapsed_ns)
{
	uint64_t before_ns = thread->cpu_ns, cpu_ns = host->thread_cpu_ns(thread->tid);
	if (!cpu_ns)
		return;
	if (cpu_ns != before_ns || thread->state == PROFATTACH_THREAD_RUNNING)
		thread_renew(thread);
	uint64_t running_ns = thread->state == PROFATTACH_THREAD_RUNNING ? elapsed_ns : 0;
	if (thread->state == PROFATTACH_THREAD_ENDED)
		return;
	if (thread->state == PROFATTACH_THREAD_UNKNOWN) {
		// Its clock still tells running from waiting.
		running_ns = cpu_ns - before_ns < elapsed_ns ? cpu_ns - before_ns : elapsed_ns;
		if (!told_blind)
			host->note(host,
				   "wall: the process cannot read /proc/self/task, as it is not "
				   "dumpable or has no /proc of its own, so waits have no stacks");
		told_blind = true;
	}
	thread->unwritten_ns += elapsed_ns - running_ns;
	if (running_ns && atomic_fetch_add(&running_us[thread->tid],
					   (unsigned)(running_ns / NS_PER_US)) > UINT32_MAX / 2)
		running_write(thread->tid, thread->tid, &unsampled, 1);
	if (thread->unwritten_ns >= PIECE_NS + thread_count * PIECE_PER_THREAD_NS)
		wait_write(thread);
}

// Both lists are sorted by thread id.
static void threads_follow(void)
{
	static int tids[TIDS_MAX];
	size_t count = host->threads(tids, TIDS_MAX), same = 0, old = 0;
	while (same < count && same < thread_count && tids[same] == threads[same].tid)
		same++;
	struct thread *next =
		same == count && count == thread_count ? NULL : calloc(count + 1, sizeof(*next));
	if (!next)
		return;
	for (size_t i = 0; i < count; i++) {
		while (old < thread_count && threads[old].tid < tids[i])
			thread_end(&threads[old++]);
		bool known = old < thread_count && threads[old].tid == tids[i];
		next[i] = known ? threads[old++]
				: (struct thread){ .tid = tids[i], .system_call = -1 };
	}
	while (old < thread_count)
		thread_end(&threads[old++]);
	free(threads);
	threads = next;
	thread_count = count;
}

static void look(void)
{
	uint64_t now_ns = clock_now_ns(), elapsed_ns = now_ns - last_look_ns;
	uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	last_look_ns = now_ns;
	threads_follow();
	for (size_t i = 0; i < thread_count; i++)
		thread_look(&threads[i], elapsed_ns);
	cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cost_ns;

	uint64_t pause_ns = paced ? cost_ns * DEFAULT_PAUSE_PER_COST : 0;
	pause_ns = pause_ns < period_ns	     ? period_ns
		   : pause_ns < NS_PER_S / 4 ? pause_ns
					     : NS_PER_S / 4;
	// An even beat could fall in step with the program's own.
	host->every(host, pause_ns / 2 + pause_ns * (uint64_t)(rand_r(&jitter_seed) % 1024) / 1024,
		    look);
}

static int attach(const struct profattach_host *given, const void *data, size_t size)
{
	static const struct profattach_provider_info provider_info = {
		.size = sizeof(provider_info), .name = "Profattach.Wall"
	};
	static const struct profattach_field fields[] = { { "Value", PROFATTACH_TYPE_VARUINT },
							  { "State", PROFATTACH_TYPE_U8 },
							  { "Call", PROFATTACH_TYPE_STR } };
	static const struct profattach_event_info info = {
		.size = sizeof(info), .id = 1, .name = "wall", .field_count = 3, .fields = fields
	};
	(void)size;
	host = given;
	uint64_t hz = setting_read(data, "hz=");
	paced = !hz;
	period_ns = NS_PER_S / (hz ? hz : DEFAULT_HZ);

	struct profattach_provider *provider = host->provider_register(host, &provider_info);
	if (!provider || !host->event_register(provider, &info, &wall) ||
	    host->sample_cpu(host, 0, on_sample) != 0 ||
	    !(running_us = sparse_map(TID_LIMIT * sizeof(*running_us)))) {
		host->error(host, "the process is short of memory, or has too many samplers");
		return 1;
	}
	last_look_ns = clock_now_ns();
	host->every(host, 0, look);
	return 0;
}

static void detach(void)
{
	uint64_t elapsed_ns = clock_now_ns() - last_look_ns;
	for (size_t i = 0; i < thread_count; i++) {
		thread_look(&threads[i], elapsed_ns);
		thread_end(&threads[i]);
	}
	free(threads);
	(void)munmap(running_us, TID_LIMIT * sizeof(*running_us));
}

PROFATTACH_PROFILER(.id = "8e4d1f60-27ab-4c35-9d7e-c1a05b93e648", .name = "wall", .attach = attach,
		    .detach = detach);
