// The agent's start-up, forks, pauses and exit.
#include "agent/entry/life.h"

#include "agent/events/registry.h"
#include "agent/guest/hold.h"
#include "agent/guest/loader_gate.h"
#include "agent/guest/private.h"
#include "agent/guest/scratch.h"
#include "agent/guest/thread.h"
#include "agent/host/host.h"
#include "agent/host/worker.h"
#include "agent/sampling/sampler.h"
#include "agent/server/endpoint.h"
#include "agent/server/listener.h"
#include "common/clock.h"
#include "common/seccomp.h"
#include "common/settings.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>

// A profiler's callback may be waiting for the very thread that waits for it.
#define STOP_PATIENCE_NS (3 * NS_PER_S)

enum {
	PID_UNKNOWN = -1
};

void *__libc_calloc(size_t count, size_t size);
int mallctl(void) __attribute__((weak)); // Only jemalloc has it.

static _Thread_local bool child_may_allocate;

static struct {
	pthread_mutex_t lock;
	atomic_int pid; // Differs from getpid() in a child of vfork or of a raw clone. 0 when off.
	bool constructed, always_on;
	bool wanted;	     // Whether there should be threads.
	atomic_bool running; // Whether there are.
	atomic_bool transient;
	atomic_bool filtered; // The program has installed a seccomp filter.
	sigset_t mask_before; // These two are of the thread that paused us.
	int cancel_before;
} life;

static bool on_own_thread(void)
{
	return thread_is_current(THREAD_LISTENER) || thread_is_current(THREAD_HOST);
}

static void end_if_transient(void)
{
	if (!atomic_load(&life.transient) || pthread_mutex_trylock(&life.lock) != 0)
		return;
	life.wanted = false;
	life.running = false;
	listener_stop();
	(void)pthread_mutex_unlock(&life.lock);
}

static void listener_prepare_now(void)
{
	listener_prepare(life.always_on, atomic_load(&life.transient) ? end_if_transient : NULL);
}

// The host goes first, because its jobs call on the listener.
static bool threads_stop(void)
{
	uint64_t deadline_ns = clock_now_ns() + STOP_PATIENCE_NS;
	life.running = false;
	worker_stop();
	bool ended = thread_await_end(THREAD_HOST, deadline_ns);
	listener_stop();
	return thread_await_end(THREAD_LISTENER, deadline_ns) && ended;
}

static int threads_start(void)
{
	uint64_t deadline_ns = clock_now_ns() + 100 * NS_PER_MS;
	if (!thread_await_end(THREAD_LISTENER, deadline_ns) ||
	    !thread_await_end(THREAD_HOST, deadline_ns))
		return EBUSY;
	worker_open();
	listener_prepare_now();
	int error = thread_start(THREAD_HOST, host_run);
	if (!error)
		error = thread_start(THREAD_LISTENER, listener_run);
	if (error)
		worker_stop();
	life.running = !error;
	return error;
}

bool life_pause(bool for_good)
{
	int errno_before = errno, cancel_before;
	// Under a filter, even getpid may be fatal.
	if ((life.filtered && !life.running) || atomic_load(&life.pid) != getpid() ||
	    on_own_thread())
		return false;
	// A signal handler or a cancellation must not find the lock held by its own thread.
	sigset_t all, mask_before;
	(void)sigfillset(&all);
	(void)pthread_sigmask(SIG_BLOCK, &all, &mask_before);
	(void)pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_before);
	(void)pthread_mutex_lock(&life.lock);
	life.mask_before = mask_before;
	life.cancel_before = cancel_before;
	if (life.running && for_good)
		host_clear();
	(void)threads_stop();
	// The filter that is about to come may forbid even this.
	if (for_good)
		(void)pthread_sigmask(SIG_SETMASK, &mask_before, NULL);
	errno = errno_before;
	return true;
}

void life_resume(bool for_good)
{
	int errno_before = errno, cancel_before = life.cancel_before;
	sigset_t mask_before = life.mask_before;
	if (for_good)
		life.filtered = true;
	life.wanted &= !life.filtered;
	// With no threads, nobody could end what is attached.
	if (life.wanted && threads_start() != 0) {
		if (thread_await_end(THREAD_HOST, clock_now_ns() + STOP_PATIENCE_NS))
			host_abandon();
		samplers_abandon();
	}
	(void)pthread_mutex_unlock(&life.lock);
	(void)pthread_setcancelstate(cancel_before, NULL);
	if (!for_good)
		(void)pthread_sigmask(SIG_SETMASK, &mask_before, NULL);
	errno = errno_before;
}

static void begin(void)
{
	int errno_before = errno, cancel_before;
	(void)pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_before);
	if (threads_start() == 0)
		hold_for_launcher();
	(void)pthread_setcancelstate(cancel_before, NULL);
	errno = errno_before;
}

void life_begin_in_child(void)
{
	if (life.wanted && !life.running && !on_own_thread() && child_may_allocate)
		begin();
}

static void before_fork(void)
{
	int errno_before = errno;
	// Starting a thread allocates, and another thread may hold the allocator's lock. Those of
	// glibc and jemalloc see to that themselves.
	child_may_allocate = thread_is_only_own() || calloc == __libc_calloc || mallctl;
	loader_gate_before_fork();
	registry_before_fork();
	errno = errno_before;
}

static void after_fork_in_parent(void)
{
	registry_after_fork(false);
	loader_gate_after_fork(false);
}

// No thread starts here: other handlers, such as an allocator's, may not have run yet.
static void after_fork_in_child(void)
{
	int errno_before = errno;
	life.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	life.running = false;
	life.wanted &= !atomic_load(&life.transient);
	if (atomic_load(&life.pid))
		atomic_store(&life.pid, life.filtered ? PID_UNKNOWN : getpid());
	registry_after_fork(true);
	loader_gate_after_fork(true);
	thread_forget_all();
	private_forget();
	pipe_forget();
	samplers_forget();
	host_forget();
	errno = errno_before;
}

int profattach_agent_start(void)
{
	// A dlopen that runs out of memory can leave us mapped for good, with thread-locals that
	// were never set up.
	if (!life.constructed)
		return ELIBBAD;
	if (!atomic_load(&life.pid))
		return EPERM;
	// A fork that had begun when the agent was loaded ran none of its handlers.
	if (atomic_load(&life.pid) != getpid() && atomic_load(&life.pid) != PID_UNKNOWN)
		after_fork_in_child();
	atomic_store(&life.pid, getpid());
	// The trigger may have stopped the very thread that holds the lock.
	struct timespec deadline = clock_timespec(clock_now_ns() + 100 * NS_PER_MS);
	if (pthread_mutex_clocklock(&life.lock, CLOCK_MONOTONIC, &deadline) != 0)
		return EAGAIN;
	int errno_before = errno, error = 0;
	// A preloaded agent that was only slow to start stays as its owner meant it.
	Dl_info first, own;
	bool in_front = dladdr(dlsym(RTLD_DEFAULT, "unshare"), &first) && dladdr(&life, &own) &&
			first.dli_fbase == own.dli_fbase;
	atomic_store(&life.transient, life.filtered || !in_front);
	life.wanted = true;
	if (life.running && !thread_await_end(THREAD_LISTENER, 0)) {
		listener_prepare_now();
		private_wake();
	} else {
		error = threads_start();
	}
	(void)pthread_mutex_unlock(&life.lock);
	errno = errno_before;
	return error;
}

__attribute__((constructor)) static void agent_begin(void)
{
	life.constructed = true;
	// Providers register even while the agent is off, so their lock needs the handlers.
	if (pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) != 0 ||
	    getauxval(AT_SECURE) || setting_disables(getenv("PROFATTACH_DISABLE")))
		return;
	const char *mode = getenv("PROFATTACH_MODE");
	life.always_on = mode && strncasecmp(mode, "always", strlen("always")) == 0;
	const char *filters = getenv(FILTERS_VARIABLE);
	life.filtered = filters && seccomp_filter_count() > strtol(filters, NULL, 10);
	life.wanted = !life.filtered;
	atomic_store(&life.pid, getpid());
	scratch_init();
	hold_init();
	if (life.wanted)
		begin();
}

__attribute__((destructor)) static void agent_end(void)
{
	int errno_before = errno;
	if (life.running) {
		host_exit();
		pipe_unlink();
	}
	errno = errno_before;
}
