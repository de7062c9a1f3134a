// Has its own use for signals, and exits with 0 when it got its own and no others.
// Argument: handlers, signalfd, sigwait, exec, raw-exec, masked-exec or masked-detach.
#include "tests/cpu/burn.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t own, foreign;

static void count(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (info->si_code == SI_TKILL || (number == SIGPROF && info->si_code == SI_KERNEL))
		own++;
	else
		foreign++;
}

static void wait_for_go(void)
{
	char line[8];
	(void)puts("ready");
	(void)fflush(stdout);
	(void)!fgets(line, sizeof(line), stdin);
}

static int raw_mask_set(uint64_t mask)
{
	return (int)syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

static int with_handlers(void)
{
	const struct sigaction action = { .sa_sigaction = count,
					  .sa_flags = SA_SIGINFO | SA_RESTART };
	for (int number = 1; number <= SIGRTMAX; number++)
		(void)sigaction(number, &action, NULL);
	wait_for_go();
	(void)setitimer(ITIMER_PROF, &(struct itimerval){ .it_value = { 0, 20000 } }, NULL);
	burn_ms(300);
	(void)raise(SIGURG);
	// glibc changes every thread's user with the signal that the sampler shares.
	return own != 2 || foreign || setuid(getuid()) != 0;
}

static int with_waiting(int use_fd)
{
	sigset_t all;
	(void)sigfillset(&all);
	(void)sigprocmask(SIG_BLOCK, &all, NULL);
	int fd = signalfd(-1, &all, SFD_NONBLOCK);
	wait_for_go();
	burn_ms(300);
	// If a thread of the agent's took this one, it would end the process.
	(void)kill(getpid(), SIGUSR1);
	struct signalfd_siginfo info[2];
	if (use_fd)
		return read(fd, info, sizeof(info)) != sizeof(*info) || info->ssi_signo != SIGUSR1;
	int first = sigtimedwait(&all, NULL, &(struct timespec){ 0 });
	return first != SIGUSR1 || sigtimedwait(&all, NULL, &(struct timespec){ 0 }) != -1;
}

static int with_exec(const char *kind, char *self)
{
	char *const arguments[] = { self, "unmask", NULL }, *const no_agent[] = { NULL };
	wait_for_go();
	burn_ms(300);
	if (strcmp(kind, "masked-exec") == 0 && raw_mask_set(UINT64_MAX) == 0)
		burn_ms(50);
	return strcmp(kind, "exec") == 0 ? execv(self, arguments)
					 : (int)syscall(SYS_execve, self, arguments, no_agent);
}

int main(int argc, char **argv)
{
	const char *kind = argv[argc - 1];
	if (strcmp(kind, "unmask") == 0)
		return raw_mask_set(0);
	if (strcmp(kind, "masked-detach") == 0) {
		wait_for_go();
		(void)raw_mask_set(UINT64_MAX);
		burn_ms(100);
		wait_for_go();
		return raw_mask_set(0);
	}
	if (strstr(kind, "exec"))
		return with_exec(kind, argv[0]);
	return strcmp(kind, "handlers") == 0 ? with_handlers()
					     : with_waiting(strcmp(kind, "signalfd") == 0);
}
