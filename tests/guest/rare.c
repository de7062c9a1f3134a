// Rare things that an extra thread or signal could spoil. Prints "done" when the one that is named
// has worked. Its own malloc has a lock and no fork handlers.
#include "tests/cpu/burn.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void *__libc_calloc(size_t count, size_t size);

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t locked;

// As some allocators do, it also masks signals and sets the mask back.
void *calloc(size_t count, size_t size)
{
	sigset_t all, before;
	(void)sigfillset(&all);
	(void)pthread_sigmask(SIG_BLOCK, &all, &before);
	(void)pthread_mutex_lock(&heap_lock);
	void *block = __libc_calloc(count, size);
	(void)pthread_mutex_unlock(&heap_lock);
	(void)pthread_sigmask(SIG_SETMASK, &before, NULL);
	return block;
}

void *malloc(size_t size)
{
	return calloc(1, size);
}

static int child_status(pid_t child)
{
	int status = -1;
	return waitpid(child, &status, 0) == child ? status : -1;
}

static int tiny_alternate_stack(void)
{
	enum {
		SIZE = 2048
	};
	static char area[8 * SIZE], untouched[sizeof(area)];
	(void)sigaltstack(&(stack_t){ .ss_sp = area + sizeof(area) - SIZE, .ss_size = SIZE }, NULL);
	burn_ms(200);
	return memcmp(area, untouched, sizeof(area));
}

static void *hold_heap(void *unused)
{
	(void)pthread_mutex_lock(&heap_lock);
	(void)pthread_barrier_wait(&locked);
	(void)pthread_barrier_wait(&locked);
	(void)pthread_mutex_unlock(&heap_lock);
	return unused;
}

static int fork_with_own_malloc(void)
{
	pthread_t thread;
	(void)pthread_barrier_init(&locked, NULL, 2);
	(void)pthread_create(&thread, NULL, hold_heap, NULL);
	(void)pthread_barrier_wait(&locked);
	pid_t child = fork();
	if (!child)
		_exit(0);
	(void)pthread_barrier_wait(&locked);
	return child_status(child) || pthread_join(thread, NULL);
}

static int raw_clone(void)
{
	(void)prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (!child)
		_exit(setuid(getuid()));
	return child_status(child);
}

static int unshared_close(void)
{
	int ends[2];
	if (pipe(ends) < 0 ||
	    close_range((unsigned)ends[1], (unsigned)ends[1], CLOSE_RANGE_UNSHARE) < 0)
		return -1;
	return poll(&(struct pollfd){ ends[0], POLLIN }, 1, 10000) != 1;
}

static int counter_forbid(void)
{
	if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV) < 0)
		return -1;
	for (volatile int i = 0; i < 100000000; i++)
		;
	return 0;
}

static int child_with_data_limit(void)
{
	pid_t child = fork();
	if (!child)
		_exit(setrlimit(RLIMIT_DATA, &(struct rlimit){ 100 << 20, 100 << 20 }) ||
		      !malloc(1 << 20));
	return child_status(child);
}

// Has no unwind data, and a frame pointer into `junk`.
void spin_with_frame_pointer(const void *junk);
__asm__("spin_with_frame_pointer: push %rbp; mov %rdi, %rbp; mov $300000000, %ecx\n"
	"1: dec %ecx; jnz 1b; pop %rbp; ret");

static int late_guard_page(void)
{
	enum {
		PAGE = 4096
	};
	_Alignas(PAGE) volatile char area[3 * PAGE] = { 0 };
	burn_ms(50);
	if (mprotect((char *)area + PAGE, PAGE, PROT_NONE) < 0)
		return -1;
	spin_with_frame_pointer((char *)area + PAGE + 64);
	return mprotect((char *)area + PAGE, PAGE, PROT_READ | PROT_WRITE);
}

int main(int argc, char **argv)
{
	const char *kind = argv[argc - 1];
	if ((strcmp(kind, "tiny-alternate-stack") == 0 && tiny_alternate_stack()) ||
	    (strcmp(kind, "fork-with-own-malloc") == 0 && fork_with_own_malloc()) ||
	    (strcmp(kind, "no-cycle-counter") == 0 && counter_forbid()) ||
	    (strcmp(kind, "data-limit") == 0 && child_with_data_limit()) ||
	    (strcmp(kind, "late-guard-page") == 0 && late_guard_page()) ||
	    (strcmp(kind, "raw-clone") == 0 && raw_clone()) ||
	    (strcmp(kind, "unshared-close") == 0 && unshared_close()))
		return 1;
	(void)puts("done");
	(void)fflush(stdout);
	return strcmp(kind, "raw-exit") == 0 ? (int)syscall(SYS_exit, 0) : 0;
}
