// Gives the listener thread its own descriptor table, and passes wakes and calls to it.
#include "agent/guest/private.h"

#include "agent/guest/thread.h"
#include "common/futex.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

// Other threads have none of the listener's descriptors, so they interrupt its poll with a signal.
// glibc has a handler for this one, which ignores what it did not send, and no program can use it.
enum {
	WAKE_SIGNAL = __SIGRTMIN + 1
};

struct call {
	void (*run)(void *context);
	void *context;
	atomic_uint done;
};

// Lock order: calling, then state.
static struct {
	pthread_mutex_t calling, state;
	atomic_uint *futex; // NULL while there is no listener.
	pid_t tid;
	atomic_bool polling;
	struct timespec timeout; // Of that poll.
	struct call *waiting;
} mailbox;

static void timeout_set(struct timespec timeout)
{
	__atomic_store_n(&mailbox.timeout.tv_sec, timeout.tv_sec, __ATOMIC_RELAXED);
	__atomic_store_n(&mailbox.timeout.tv_nsec, timeout.tv_nsec, __ATOMIC_RELAXED);
}

static void wake_locked(void)
{
	if (!mailbox.futex)
		return;
	atomic_fetch_add(mailbox.futex, 1);
	futex_wake(mailbox.futex);
	if (!atomic_exchange(&mailbox.polling, false))
		return;
	// If the signal comes just before the poll begins, this ends the poll instead.
	timeout_set((struct timespec){ 0 });
	(void)syscall(SYS_rt_tgsigqueueinfo, getpid(), mailbox.tid, WAKE_SIGNAL,
		      &(siginfo_t){ .si_signo = WAKE_SIGNAL, .si_code = SI_QUEUE });
}

void private_wake(void)
{
	(void)pthread_mutex_lock(&mailbox.state);
	wake_locked();
	(void)pthread_mutex_unlock(&mailbox.state);
}

bool private_call(void (*run)(void *context), void *context)
{
	if (thread_is_current(THREAD_LISTENER)) {
		run(context);
		return true;
	}
	struct call call = { run, context };
	(void)pthread_mutex_lock(&mailbox.calling);
	(void)pthread_mutex_lock(&mailbox.state);
	bool listening = mailbox.futex != NULL;
	mailbox.waiting = listening ? &call : NULL;
	wake_locked();
	(void)pthread_mutex_unlock(&mailbox.state);
	while (listening && !atomic_load(&call.done))
		futex_wait(&call.done, 0, FUTEX_FOREVER);
	(void)pthread_mutex_unlock(&mailbox.calling);
	return listening; // NOLINT(clang-analyzer-core.StackAddressEscape): the listener took it.
}

bool private_enter(void)
{
	if (close_range(0, ~0u, CLOSE_RANGE_UNSHARE) == 0)
		return true;
	// Filters written before Linux 5.9 refuse close_range.
	if (unshare(CLONE_FILES) < 0)
		return false;
	for (int fd = getdtablesize(); fd-- > 0;)
		(void)close(fd);
	return true;
}

void private_open(atomic_uint *futex)
{
	(void)pthread_mutex_lock(&mailbox.state);
	mailbox.futex = futex;
	mailbox.tid = gettid();
	(void)pthread_mutex_unlock(&mailbox.state);
}

int private_poll(struct pollfd *fds, size_t count, unsigned seen, const struct timespec *timeout)
{
	timeout_set(timeout ? *timeout : (struct timespec){ .tv_sec = INT32_MAX });
	// Sequentially consistent: either we see the wake, or the waker sees us polling.
	atomic_store(&mailbox.polling, true);
	if (atomic_load(mailbox.futex) != seen)
		timeout_set((struct timespec){ 0 });
	// glibc's wrapper would pass a copy of the timeout.
	long ready = syscall(SYS_ppoll, fds, count, &mailbox.timeout, NULL, 0);
	atomic_store(&mailbox.polling, false);
	return (int)ready;
}

void private_serve(void)
{
	(void)pthread_mutex_lock(&mailbox.state);
	struct call *call = mailbox.waiting;
	mailbox.waiting = NULL;
	(void)pthread_mutex_unlock(&mailbox.state);
	if (!call)
		return;
	call->run(call->context);
	atomic_store(&call->done, 1);
	futex_wake(&call->done);
}

void private_close(void)
{
	(void)pthread_mutex_lock(&mailbox.state);
	mailbox.futex = NULL;
	(void)pthread_mutex_unlock(&mailbox.state);
	private_serve();
}

void private_forget(void)
{
	memset(&mailbox, 0, sizeof(mailbox));
}
