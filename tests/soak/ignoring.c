// Sends itself signals that it ignores, while its main thread spins and another waits. Answers each
// line with the number of waits that were interrupted.
#include "tests/soak/bystander.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static atomic_int started;

static void *send_signals(void *unused)
{
	while (!started)
		;
	while (kill(getpid(), SIGCHLD) == 0 && kill(getpid(), SIGHUP) == 0)
		;
	return unused;
}

static void *answer(void *unused)
{
	(void)dprintf(STDOUT_FILENO, "ready\n");
	for (char line[16]; fgets(line, sizeof(line), stdin);)
		(void)dprintf(STDOUT_FILENO, "%d\n", interrupted);
	return unused;
}

int main(void)
{
	(void)signal(SIGHUP, SIG_IGN);
	pthread_t thread;
	if (pthread_create(&thread, NULL, wait_on, NULL) ||
	    pthread_create(&thread, NULL, answer, NULL) ||
	    pthread_create(&thread, NULL, send_signals, NULL))
		return 1;
	started = 1; // Not before, as pthread_create blocks signals for a moment.
	for (;;)
		;
}
