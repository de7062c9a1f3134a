// Its first thread gets a stream of SIGCHLD, which it ignores, while another waits. Answers a line
// with the number of waits that were interrupted.
#include "tests/soak/bystander.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static atomic_int child, started;

static void *be_parent(void *unused)
{
	while (!started)
		;
	pid_t pid = fork();
	if (pid)
		child = pid;
	else
		(void)prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;)
		(void)pause();
	return unused;
}

// Each stop and each continuation is told to the thread that made the child.
static void *jostle(void *unused)
{
	while (!child)
		;
	(void)dprintf(STDOUT_FILENO, "ready\n");
	while (child > 0 && kill(child, SIGSTOP) == 0 && usleep(1) == 0 &&
	       kill(child, SIGCONT) == 0 && usleep(1) == 0)
		;
	_exit(1);
	return unused;
}

int main(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, be_parent, NULL) ||
	    pthread_create(&thread, NULL, wait_on, NULL) ||
	    pthread_create(&thread, NULL, jostle, NULL))
		return 1;
	// Or the kernel would give a stray signal to this thread, whose read goes on unnoticed.
	sigset_t all;
	(void)sigfillset(&all);
	(void)pthread_sigmask(SIG_BLOCK, &all, NULL);
	started = 1;
	for (char line[16]; fgets(line, sizeof(line), stdin);)
		(void)dprintf(STDOUT_FILENO, "%d\n", interrupted);
	return 0;
}
