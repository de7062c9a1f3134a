// Waits for a line in the place or state that its argument names, then for one more in main.
#include "tests/load/target.h"

#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>

static void stay(void)
{
	say("ready");
	line_await();
	__asm__ volatile(""); // No tail call.
}

static void stay_in_handler(int number)
{
	(void)number;
	stay();
}

static int stay_in_walk(struct dl_phdr_info *module, size_t size, void *data)
{
	(void)module;
	(void)size;
	(void)data;
	stay();
	return 1;
}

static void filter_install(int number, unsigned action)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, code }) == 0);
}

static void coroutine_run(void)
{
	static char stack[1 << 20];
	ucontext_t caller, coroutine;
	CHECK(getcontext(&coroutine) == 0);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, stay, 0);
	CHECK(swapcontext(&caller, &coroutine) == 0);
}

static void *small_stack_stay(void *unused)
{
	stay();
	say("left");
	exit(unused != NULL);
}

static void state_enter(const char *mode)
{
	if (IS("kill-filter"))
		filter_install(SYS_timer_create, SECCOMP_RET_KILL_PROCESS);
	if (IS("restart-filter"))
		filter_install(SYS_restart_syscall, SECCOMP_RET_KILL_PROCESS);
	if (IS("errno-filter"))
		filter_install(SYS_clone3, SECCOMP_RET_ERRNO | 38);
	if (IS("other-filter"))
		filter_install(SYS_reboot, SECCOMP_RET_KILL_PROCESS);
	if (IS("undumpable"))
		CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
	if (IS("switched-off"))
		CHECK(setenv("PROFATTACH_DISABLE", "1", 1) == 0);
	if (IS("chroot"))
		CHECK(chroot(".") == 0);
	if (IS("no-threads"))
		CHECK(setrlimit(RLIMIT_NPROC, &(struct rlimit){ 1, 1 }) == 0);
}

// Any further arguments are a command to run in that state.
int main(int argc, char **argv)
{
	const char *mode = argv[1];
	state_enter(mode);
	if (argc > 2)
		CHECK(execvp(argv[2], argv + 2) == 0);
	if (IS("handler")) {
		const struct sigaction action = { .sa_handler = stay_in_handler };
		CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
	} else if (IS("phdr")) {
		(void)dl_iterate_phdr(stay_in_walk, NULL);
	} else if (IS("atfork")) {
		CHECK(pthread_atfork(stay, NULL, NULL) == 0);
		if (fork() == 0)
			_exit(0);
	} else if (IS("vfork")) {
		// NOLINTBEGIN: a child that dwells in its parent's memory is the point.
		if (vfork() == 0) {
			stay();
			_exit(0);
		}
		// NOLINTEND
	} else if (IS("coroutine")) {
		coroutine_run();
	} else if (IS("small-stack")) {
		pthread_t thread;
		pthread_attr_t small;
		CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 32 << 10) &&
		      !pthread_create(&thread, &small, small_stack_stay, NULL));
		pthread_exit(NULL);
	} else {
		stay();
	}
	say("left");
	line_await();
	return 0;
}
