// The one list of the system calls that loading, and then the agent, may make in a process.
#include "trigger/load/seccomp.h"

#include <linux/audit.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define THREAD_FLAGS                                                                               \
	(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |        \
	 CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

// clang-format off
#define CALL(name) { #name, SYS_##name }
#define ESSENTIAL(name) { #name, SYS_##name, true }
#define WITH_FIRST(name, argument) { #name, SYS_##name, false, 1, { argument } }

const struct needed_call needed_calls[] = {
	// The stub and its scripts.
	ESSENTIAL(exit), ESSENTIAL(futex), ESSENTIAL(munmap), ESSENTIAL(ppoll),
	ESSENTIAL(restart_syscall),
	ESSENTIAL(rt_sigprocmask), CALL(close), CALL(madvise), CALL(memfd_create), CALL(mmap),
	CALL(nanosleep), CALL(openat), CALL(prctl), CALL(readlink), CALL(rt_sigaction),
	CALL(rt_sigpending), CALL(unlink), CALL(write),
	// dlopen, pthread_create and malloc.
	WITH_FIRST(clone, THREAD_FLAGS), CALL(brk), CALL(clone3), CALL(fstat), CALL(getcwd),
	CALL(getrandom), CALL(mprotect), CALL(mremap), CALL(newfstatat), CALL(pread64), CALL(read),
	CALL(rseq), CALL(sched_getaffinity), CALL(set_robust_list),
	// The agent.
	WITH_FIRST(socket, AF_UNIX),
	CALL(accept4), CALL(bind), CALL(clock_getres), CALL(clock_gettime), CALL(clock_nanosleep),
	CALL(close_range), CALL(connect), CALL(fchmod), CALL(fcntl), CALL(fstatfs),
	CALL(getdents64), CALL(geteuid), CALL(getpid), CALL(getsockopt), CALL(gettid), CALL(ioctl),
	CALL(kill), CALL(listen), CALL(lseek), CALL(pause), CALL(poll),
	CALL(prlimit64), CALL(recvfrom), CALL(recvmsg), CALL(rt_sigreturn),
	CALL(rt_tgsigqueueinfo), CALL(sched_yield), CALL(sendfile), CALL(sendmsg), CALL(sendto),
	CALL(tgkill), CALL(timer_create), CALL(timer_delete), CALL(timer_settime),
};
// clang-format on

const size_t needed_call_count = COUNT_OF(needed_calls);
const uint32_t needed_calls_architecture = AUDIT_ARCH_X86_64;
