// Reads the clock in a loop. On SIGUSR1 it prints the longest gap since the last one, in ns.
#include "common/clock.h"
#include "tests/load/target.h"

#include <signal.h>

static volatile sig_atomic_t asked;

static void ask(int number)
{
	asked = number;
}

int main(void)
{
	CHECK(signal(SIGUSR1, ask) != SIG_ERR);
	say("ready");
	for (;; asked = 0) {
		uint64_t longest_ns = 0;
		for (uint64_t before_ns = clock_now_ns(), now_ns; !asked; before_ns = now_ns) {
			now_ns = clock_now_ns();
			longest_ns =
				now_ns - before_ns > longest_ns ? now_ns - before_ns : longest_ns;
		}
		dprintf(STDOUT_FILENO, "%lu\n", longest_ns);
	}
}
