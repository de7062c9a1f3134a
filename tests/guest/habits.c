// Does what daemons do, one line of input at a time, and answers with the result and its PID.
// After "fork" or "daemon" it is the child that reads on.
#include "tests/cpu/burn.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	OWN_FILES = 64
};

__attribute__((noinline)) static int burn_first(void)
{
	burn_ms(300);
	return 0;
}

__attribute__((noinline)) static int burn_second(void)
{
	burn_ms(301);
	return 0;
}

static int fork_and_wait(void)
{
	pid_t child = fork();
	int status = 0;
	return child > 0 && waitpid(child, &status, 0) != child ? -1 : status;
}

static int daemonise(void)
{
	if (daemon(1, 1) < 0)
		return -1;
	if (fork() > 0)
		_exit(0);
	return 0;
}

static int descriptors_reuse(void)
{
	closefrom(3);
	for (int fd = 3; fd < OWN_FILES; fd++)
		if (open("own", O_RDWR | O_CREAT, 0600) != fd)
			return -1;
	return 0;
}

static int descriptors_check(void)
{
	struct stat file;
	for (int fd = 3; fd < OWN_FILES; fd++)
		if (fstat(fd, &file) < 0 || !S_ISREG(file.st_mode) || file.st_size)
			return -1;
	return dup(0) == OWN_FILES ? close(OWN_FILES) : -1;
}

// As setpriv does: glibc aborts in setresgid if any thread has been left without capabilities.
static int privileges_drop(void)
{
	struct {
		uint32_t version, pid, sets[6];
	} capabilities = { 0x20080522, 0, { 1 << 6, 1 << 6 } }; // CAP_SETGID
	if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0 || setresuid(5001, 5001, 5001) < 0 ||
	    syscall(SYS_capset, &capabilities, capabilities.sets) < 0 ||
	    setresgid(5001, 5001, 5001) < 0)
		return -1;
	memset(capabilities.sets, 0, sizeof(capabilities.sets));
	return syscall(SYS_capset, &capabilities, capabilities.sets) < 0
		       ? -1
		       : prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

static int users_unshare(void)
{
	return unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET);
}

static int new_privileges_forbid(void)
{
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

// After this the kernel lets the process start no thread.
static int pids_unshare(void)
{
	return unshare(CLONE_NEWPID);
}

static int mounts_enter(void)
{
	return setns(open("/proc/self/ns/mnt", O_RDONLY), CLONE_NEWNS);
}

static int root_change(void)
{
	return chroot(".");
}

// Kills for either call, in every thread.
static int filter_add(unsigned one, unsigned other)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, one, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, other, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog program = { sizeof(rules) / sizeof(*rules), rules };
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0
		       ? -1
		       : (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				      SECCOMP_FILTER_FLAG_TSYNC, &program);
}

static int filter_install(void)
{
	return filter_add(SYS_clone3, SYS_socket);
}

static void *serve(void *unused);

static int main_leave(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, serve, NULL) != 0)
		return -1;
	pthread_exit(NULL);
}

static int self_exec(void)
{
	return execl("/proc/self/exe", "again", NULL);
}

static int child_end(void)
{
	exit(0);
}

static const struct {
	const char *word;
	int (*run)(void);
} habits[] = {
	{ "first\n", burn_first },	  { "second\n", burn_second },
	{ "fork\n", fork_and_wait },	  { "daemon\n", daemonise },
	{ "reuse\n", descriptors_reuse }, { "check\n", descriptors_check },
	{ "drop\n", privileges_drop },	  { "unshare\n", users_unshare },
	{ "setns\n", mounts_enter },	  { "chroot\n", root_change },
	{ "filter\n", filter_install },	  { "leave\n", main_leave },
	{ "end\n", child_end },		  { "unshare-pids\n", pids_unshare },
	{ "exec\n", self_exec },	  { "no-new-privileges\n", new_privileges_forbid },
};

static void *serve(void *unused)
{
	printf("0 %d\n", getpid());
	for (char line[32]; fgets(line, sizeof(line), stdin);)
		for (size_t i = 0; i < sizeof(habits) / sizeof(*habits); i++)
			if (strcmp(line, habits[i].word) == 0) {
				int result = habits[i].run();
				printf("%d %d\n", result < 0 ? errno : result, getpid());
			}
	return unused;
}

// With arguments, it execs them under a filter instead.
int main(int argc, char **argv)
{
	if (argc > 1)
		return filter_add(SYS_process_vm_readv, SYS_perf_event_open) ||
		       execv(argv[1], argv + 1);
	(void)setvbuf(stdout, NULL, _IOLBF, 0);
	(void)serve(NULL);
	return 0;
}
