// Stands in front of the libc calls that our threads would otherwise spoil or miss.
//
// Linux keeps credentials, namespaces and filters for each thread, and refuses some changes to a
// process that has several. So our threads end before such a call and start afresh after it.
#include "agent/entry/life.h"
#include "agent/guest/thread.h"
#include "agent/record/recording.h"

#include <dlfcn.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <pty.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

int capset(cap_user_header_t header, const struct __user_cap_data_struct *data);

// clang-format off
#define INTERPOSED(X) \
	X(fork) X(forkpty) X(daemon) X(syscall) X(prctl) X(unshare) X(setns) X(capset) \
	X(setuid) X(setgid) X(seteuid) X(setegid) X(setreuid) X(setregid) X(setresuid) \
	X(setresgid) X(setgroups) X(initgroups) X(close_range) X(clone) X(_Fork)
// clang-format on

#define DECLARE(name) static void *_Atomic next_##name;
INTERPOSED(DECLARE)

// Nothing follows us when a library's dependency on the agent puts it after libc, nor when dlopen
// was short of memory for our list of dependencies. Either way the first one found is not ours.
static void *next_find(const char *name)
{
	void *next = dlsym(RTLD_NEXT, name);
	return next ? next : dlsym(RTLD_DEFAULT, name);
}

// dlsym takes the loader's lock, which a later caller may be in no state to wait for.
__attribute__((constructor(101))) static void resolve(void)
{
#define RESOLVE(name) next_##name = next_find(#name);
	INTERPOSED(RESOLVE)
}

// Another library's constructor may call ahead of ours.
#define NEXT(name) ((__typeof__(name) *)(next_##name ? next_##name : (resolve(), next_##name)))

enum change {
	CHANGE_NOTHING,
	CHANGE_THREAD,
	CHANGE_FOR_GOOD
};

// Once threads may differ, glibc's change of user for all of them can fail in ours alone, and glibc
// then aborts.
static atomic_bool threads_may_differ;

// A filter may kill for anything that our threads do, or for starting them. So they stay away until
// a trigger has read it.
#define RETURN_AROUND(what, call)                                                                  \
	enum change kind = (what);                                                                 \
	if (kind == CHANGE_NOTHING || !life_pause(kind == CHANGE_FOR_GOOD))                        \
		return call;                                                                       \
	threads_may_differ = true;                                                                 \
	__auto_type result = call;                                                                 \
	life_resume(kind == CHANGE_FOR_GOOD && result >= 0);                                       \
	return result

// File servers take on each client's ids this way. That gives nothing up, and is too frequent to
// restart our threads for.
static enum change unless_reversible(bool reversible)
{
	if (reversible)
		threads_may_differ = true;
	return reversible ? CHANGE_NOTHING : CHANGE_THREAD;
}

static enum change prctl_change(long option, long second, long third)
{
	switch ((int)option) {
	case PR_SET_SECCOMP:
		return second == SECCOMP_MODE_STRICT || third ? CHANGE_FOR_GOOD : CHANGE_NOTHING;
	case PR_SET_TSC: // Reading any clock would then fault.
		return second == PR_TSC_SIGSEGV ? CHANGE_FOR_GOOD : CHANGE_NOTHING;
	case PR_CAP_AMBIENT:
		return second == PR_CAP_AMBIENT_IS_SET ? CHANGE_NOTHING : CHANGE_THREAD;
	case PR_SET_KEEPCAPS:
	case PR_SET_SECUREBITS:
	case PR_CAPBSET_DROP:
	case PR_SET_NO_NEW_PRIVS:
		return CHANGE_THREAD;
	default:
		return CHANGE_NOTHING;
	}
}

static enum change syscall_change(long number, const long *argument)
{
	switch (number) {
	case SYS_prctl:
		return prctl_change(argument[0], argument[1], argument[2]);
	case SYS_seccomp:
		// Libraries probe for support with arguments that must fail.
		return ((int)argument[0] == SECCOMP_SET_MODE_STRICT && !(int)argument[1]) ||
				       ((int)argument[0] == SECCOMP_SET_MODE_FILTER && argument[2])
			       ? CHANGE_FOR_GOOD
			       : CHANGE_NOTHING;
	case SYS_unshare:
	case SYS_setns:
	case SYS_capset:
	case SYS_setuid:
	case SYS_setgid:
	case SYS_landlock_restrict_self:
		return CHANGE_THREAD;
	case SYS_setreuid:
	case SYS_setregid:
		return unless_reversible((int)argument[0] == -1);
	case SYS_setresuid:
	case SYS_setresgid:
		return unless_reversible((int)argument[0] == -1 && (int)argument[2] == -1);
	case SYS_setgroups:
		return unless_reversible(true);
	case SYS_close_range:
		return argument[2] & CLOSE_RANGE_UNSHARE ? CHANGE_THREAD : CHANGE_NOTHING;
	case SYS_exit:
		return thread_is_only_own() ? CHANGE_FOR_GOOD : CHANGE_NOTHING;
	case SYS_clone:
	case SYS_clone3:
	case SYS_fork:
		thread_await_starts();
		return CHANGE_NOTHING;
	default:
		return CHANGE_NOTHING;
	}
}

// As in libc, this takes every argument that could be there.
#define ARGUMENTS_TAKE(array, last)                                                                \
	va_list list;                                                                              \
	va_start(list, last);                                                                      \
	for (size_t i = 0; i < sizeof(array) / sizeof((array)[0]); i++)                            \
		(array)[i] = va_arg(list, long);                                                   \
	va_end(list)

EXPORTED __attribute__((no_sanitize("address"))) long syscall(long number, ...)
{
	long a[6];
	ARGUMENTS_TAKE(a, number);
	RETURN_AROUND(syscall_change(number, a),
		      NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]));
}

EXPORTED int prctl(int option, ...)
{
	long a[4];
	ARGUMENTS_TAKE(a, option);
	RETURN_AROUND(prctl_change(option, a[0], a[1]),
		      NEXT(prctl)(option, a[0], a[1], a[2], a[3]));
}

EXPORTED int clone(int (*run)(void *), void *stack, int flags, void *argument, ...)
{
	long a[3];
	ARGUMENTS_TAKE(a, argument);
	thread_await_starts();
	return NEXT(clone)(run, stack, flags, argument, a[0], a[1], a[2]);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own.
#define AROUND(change, name, parameters, arguments)                                                \
	EXPORTED int name parameters                                                               \
	{                                                                                          \
		RETURN_AROUND(change, NEXT(name) arguments);                                       \
	}
// NOLINTEND(bugprone-macro-parentheses)
#define CHANGE_USER (threads_may_differ ? CHANGE_THREAD : CHANGE_NOTHING)

AROUND(flags &CLOSE_RANGE_UNSHARE ? CHANGE_THREAD : CHANGE_NOTHING, close_range,
       (unsigned first, unsigned last, int flags), (first, last, flags))
AROUND(CHANGE_THREAD, unshare, (int flags), (flags))
AROUND(CHANGE_THREAD, setns, (int fd, int type), (fd, type))
AROUND(CHANGE_THREAD, capset, (cap_user_header_t header, const struct __user_cap_data_struct *data),
       (header, data))
AROUND(CHANGE_USER, setuid, (uid_t id), (id))
AROUND(CHANGE_USER, setgid, (gid_t id), (id))
AROUND(CHANGE_USER, seteuid, (uid_t id), (id))
AROUND(CHANGE_USER, setegid, (gid_t id), (id))
AROUND(CHANGE_USER, setreuid, (uid_t real, uid_t effective), (real, effective))
AROUND(CHANGE_USER, setregid, (gid_t real, gid_t effective), (real, effective))
AROUND(CHANGE_USER, setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))
AROUND(CHANGE_USER, setresgid, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved))
AROUND(CHANGE_USER, setgroups, (size_t count, const gid_t *groups), (count, groups))
AROUND(CHANGE_USER, initgroups, (const char *user, gid_t group), (user, group))

static int forked(int result)
{
	if (result == 0)
		life_begin_in_child();
	return result;
}

EXPORTED pid_t fork(void)
{
	return forked(NEXT(fork)());
}

// No handler runs for this one, and its child must not write into the parent's trace.
EXPORTED pid_t _Fork(void)
{
	pid_t child = NEXT(_Fork)();
	if (child == 0)
		recording_forget_all();
	return child;
}

EXPORTED int daemon(int keep_folder, int keep_streams)
{
	return forked(NEXT(daemon)(keep_folder, keep_streams));
}

EXPORTED int forkpty(int *master, char *name, const struct termios *modes,
		     const struct winsize *size)
{
	return forked(NEXT(forkpty)(master, name, modes, size));
}
