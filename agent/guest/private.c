// Gives the listener thread its own descriptor table, and passes wakes and calls to it.
#include "agent/guest/private.h"

#include "agent/guest/thread.h"
#include "common/futex.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

// Other threads have none of the listener's descriptors, so they wake it with a signal that it
// keeps blocked. This is glibc's cancellation signal, which is only ever aimed at one thread: the
// listener's signalfd can never take one that was meant for the program.
enum {
	WAKE_SIGNAL = __SIGRTMIN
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
	int signal_fd;
	bool signalled;
	struct call *waiting;
} mailbox;

static void wake_locked(void)
{
	if (!mailbox.futex)
		return;
	atomic_fetch_add(mailbox.futex, 1);
	futex_wake(mailbox.futex);
	if (!mailbox.signalled)
		mailbox.signalled = tgkill(getpid(), mailbox.tid, WAKE_SIGNAL) == 0;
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

int private_open(atomic_uint *futex)
{
	// glibc's wrappers leave its own signals out of a mask.
	uint64_t mask = UINT64_C(1) << (WAKE_SIGNAL - 1);
	if (syscall(SYS_rt_sigprocmask, SIG_BLOCK, &mask, NULL, sizeof(mask)) < 0)
		return -1;
	int fd = (int)syscall(SYS_signalfd4, -1, &mask, sizeof(mask), SFD_NONBLOCK | SFD_CLOEXEC);
	if (fd < 0)
		return -1;
	(void)pthread_mutex_lock(&mailbox.state);
	mailbox.futex = futex;
	mailbox.tid = gettid();
	mailbox.signal_fd = fd;
	mailbox.signalled = false;
	(void)pthread_mutex_unlock(&mailbox.state);
	return fd;
}

void private_serve(void)
{
	struct signalfd_siginfo ignored;
	(void)pthread_mutex_lock(&mailbox.state);
	if (mailbox.signalled)
		(void)!read(mailbox.signal_fd, &ignored, sizeof(ignored));
	mailbox.signalled = false;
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
