// Spins in one function at a time. Each line of input names the next: first, second, odd or
// idle. The function "odd" has a name that would be trouble on a terminal.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define SPINNER __attribute__((noinline))

static atomic_int phase = 'f';

SPINNER void spin_first(void)
{
	while (phase == 'f')
		;
}

SPINNER void spin_second(void)
{
	while (phase == 's')
		;
}

SPINNER void
spin_odd(void) __asm__("\"odd\033[31m</script>漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字\xff\"");
SPINNER void spin_odd(void)
{
	while (phase == 'o')
		;
}

SPINNER void *run_phases(void *unused)
{
	while (phase) {
		spin_first();
		spin_second();
		spin_odd();
		if (phase == 'i')
			(void)usleep(500000);
	}
	return unused;
}

int main(void)
{
	pthread_t worker;
	if (pthread_create(&worker, NULL, run_phases, NULL) != 0)
		return 1;
	(void)setvbuf(stdout, NULL, _IOLBF, 0);
	(void)puts("ready");
	for (char line[32]; fgets(line, sizeof(line), stdin); (void)fputs(line, stdout))
		phase = (unsigned char)line[0];
	phase = 0;
	return pthread_join(worker, NULL);
}
