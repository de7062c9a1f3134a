// Reads the clock in a tight loop 30 frames deep, and sums the gaps that interruptions leave.
// Each line of input runs for that many milliseconds, and prints the nanoseconds lost.
#include "common/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

// Longer gaps are other processes' turns on the core.
enum {
	GAP_MIN_NS = 300,
	GAP_MAX_NS = 200000,
	DEPTH = 30
};

__attribute__((noinline)) static uint64_t lost_ns(int depth, uint64_t run_ns)
{
	if (depth) {
		volatile uint64_t kept = lost_ns(depth - 1, run_ns);
		return kept;
	}
	uint64_t lost = 0, last_ns = clock_now_ns();
	for (uint64_t end_ns = last_ns + run_ns, now_ns; last_ns < end_ns; last_ns = now_ns) {
		now_ns = clock_now_ns();
		if (now_ns - last_ns > GAP_MIN_NS && now_ns - last_ns < GAP_MAX_NS)
			lost += now_ns - last_ns;
	}
	return lost;
}

int main(void)
{
	(void)setvbuf(stdout, NULL, _IOLBF, 0);
	(void)puts("ready");
	for (char line[32]; fgets(line, sizeof(line), stdin);)
		printf("%" PRIu64 "\n", lost_ns(DEPTH, strtoull(line, NULL, 10) * NS_PER_MS));
	return 0;
}
