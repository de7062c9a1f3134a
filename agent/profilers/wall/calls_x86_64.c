// The system calls of x86-64 that can block.
#include "agent/profilers/wall/calls.h"

#include <stddef.h>
#include <sys/syscall.h>

// clang-format off
#define CALLS(X) \
	X(accept) X(accept4) X(access) X(clock_nanosleep) X(clone) X(clone3) X(close) X(connect) \
	X(copy_file_range) X(epoll_pwait) X(epoll_pwait2) X(epoll_wait) X(execve) X(fallocate) \
	X(fcntl) X(fdatasync) X(flock) X(fstat) X(fsync) X(ftruncate) X(futex) X(futex_waitv) \
	X(getdents64) X(getrandom) X(io_getevents) X(io_pgetevents) X(io_submit) X(io_uring_enter) \
	X(ioctl) X(lstat) X(madvise) X(mkdir) X(mlock) X(mmap) X(mprotect) X(mq_timedreceive) \
	X(mq_timedsend) X(mremap) X(msgrcv) X(msgsnd) X(msync) X(munmap) X(nanosleep) \
	X(newfstatat) X(open) X(openat) X(pause) X(poll) X(ppoll) X(pread64) X(preadv) X(preadv2) \
	X(pselect6) X(pwrite64) X(pwritev) X(pwritev2) X(read) X(readv) X(recvfrom) X(recvmmsg) \
	X(recvmsg) X(rename) X(renameat2) X(restart_syscall) X(rt_sigsuspend) X(rt_sigtimedwait) \
	X(sched_yield) X(select) X(semop) X(semtimedop) X(sendfile) X(sendmmsg) X(sendmsg) \
	X(sendto) X(splice) X(stat) X(statx) X(sync) X(sync_file_range) X(syncfs) X(tee) \
	X(unlink) X(unlinkat) X(vfork) X(vmsplice) X(wait4) X(waitid) X(write) X(writev)
// clang-format on

const char *call_name(int number)
{
#define ENTRY(name) [SYS_##name] = #name,
	static const char *const names[] = { CALLS(ENTRY) };
	return (size_t)number < sizeof(names) / sizeof(*names) ? names[number] : NULL;
}
