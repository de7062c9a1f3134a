// Starts and tracks the agent's threads.
//
// glibc ends a process when its count of threads reaches zero. Ours are taken out of that count
// while they run, so a program whose main thread calls pthread_exit still ends with its last own
// thread.
#include "agent/guest/thread.h"

#include "common/clock.h"
#include "common/scope.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

enum {
	STACK_SIZE = 1 << 20,
	TID_PENDING = -1
};

static struct slot {
	void (*run)(void);
	atomic_int tid; // 0 when there is no thread.
	atomic_bool counts_cpu;
} slots[THREAD_COUNT];

static _Atomic uint64_t ended_cpu_ns;
static _Thread_local const struct slot *current;

// glibc exports these two for debuggers and language runtimes.
static atomic_uint *libc_thread_count;
static size_t (*libc_minimum_stack)(const pthread_attr_t *);

static void libc_count_rejoin(void)
{
	unsigned count = atomic_load(libc_thread_count);
	while (count && !atomic_compare_exchange_weak(libc_thread_count, &count, count + 1))
		;
	// At zero the last own thread is inside exit, which glibc must not call a second time.
	if (!count)
		for (;;)
			(void)pause();
}

static void *thread_main(void *argument)
{
	struct slot *slot = argument;
	current = slot;
	atomic_store(&slot->tid, gettid());
	atomic_store(&slot->counts_cpu, true);
	slot->run();
	atomic_fetch_add(&ended_cpu_ns, clock_read_ns(CLOCK_THREAD_CPUTIME_ID));
	atomic_store(&slot->counts_cpu, false);
	if (libc_thread_count)
		libc_count_rejoin();
	return NULL;
}

int thread_start(enum agent_thread thread, void (*run)(void))
{
	if (!libc_thread_count) {
		libc_thread_count = dlsym(RTLD_DEFAULT, "__nptl_nthreads");
		libc_minimum_stack = dlsym(RTLD_DEFAULT, "__pthread_get_minstack");
	}
	pthread_attr_t attributes;
	sigset_t all;
	(void)sigfillset(&all);
	(void)pthread_attr_init(&attributes);
	(void)pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	// The program's thread-locals come out of the stack, and may be large.
	if (libc_minimum_stack)
		(void)pthread_attr_setstacksize(&attributes,
						STACK_SIZE + libc_minimum_stack(&attributes));
	struct slot *slot = &slots[thread];
	slot->run = run;
	atomic_store(&slot->tid, TID_PENDING);
	pthread_t handle;
	int error = pthread_attr_setsigmask_np(&attributes, &all);
	if (!error)
		error = pthread_create(&handle, &attributes, thread_main, slot);
	(void)pthread_attr_destroy(&attributes);
	if (error)
		atomic_store(&slot->tid, 0);
	else if (libc_thread_count)
		atomic_fetch_sub(libc_thread_count, 1);
	return error;
}

bool thread_await_end(enum agent_thread thread, uint64_t deadline_ns)
{
	// Joining is not enough: it returns while the kernel still counts the thread, and unshare
	// would refuse. There is no event for the moment after that.
	for (uint64_t pause_ns = 10 * NS_PER_US;; pause_ns += pause_ns < NS_PER_MS ? pause_ns : 0) {
		pid_t tid = atomic_load(&slots[thread].tid);
		if (!tid || (tid != TID_PENDING && tgkill(getpid(), tid, 0) < 0)) {
			atomic_store(&slots[thread].tid, 0);
			return true;
		}
		if (clock_now_ns() >= deadline_ns)
			return false;
		(void)nanosleep(&(struct timespec){ 0, (long)pause_ns }, NULL);
	}
}

void thread_await_starts(void)
{
	uint64_t deadline_ns = clock_now_ns() + NS_PER_S;
	for (size_t i = 0; i < COUNT_OF(slots); i++)
		while (atomic_load(&slots[i].tid) == TID_PENDING && clock_now_ns() < deadline_ns)
			(void)nanosleep(&(struct timespec){ 0, 10 * NS_PER_US }, NULL);
}

bool thread_is_only_own(void)
{
	return libc_thread_count && atomic_load(libc_thread_count) == 1;
}

bool thread_is_current(enum agent_thread thread)
{
	return current == &slots[thread];
}

bool thread_is_ours(pid_t tid)
{
	return tid == atomic_load(&slots[THREAD_LISTENER].tid) ||
	       tid == atomic_load(&slots[THREAD_HOST].tid);
}

uint64_t thread_own_cpu_ns(void)
{
	uint64_t total_ns = atomic_load(&ended_cpu_ns);
	for (size_t i = 0; i < COUNT_OF(slots); i++)
		if (atomic_load(&slots[i].counts_cpu))
			total_ns += clock_read_ns(
				thread_clock(atomic_load(&slots[i].tid), CPU_CLOCK_EXACT));
	return total_ns;
}

void thread_forget_all(void)
{
	memset(slots, 0, sizeof(slots));
	atomic_store(&ended_cpu_ns, 0);
}
