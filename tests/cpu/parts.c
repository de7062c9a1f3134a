// Times its own three parts, one of them mostly in system calls, and counts disturbed calls.
// Each line of input runs them once and prints JSON.
#include "tests/cpu/burn.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

static int zero_fd, disturbed;
static char buffer[1 << 20];

__attribute__((noinline)) static void part_long(void)
{
	burn_ms(1000);
}

__attribute__((noinline)) static void part_short(void)
{
	burn_ms(400);
}

// A signal cuts a large read of /dev/zero short, and makes ppoll fail.
__attribute__((noinline)) static void part_system(void)
{
	uint64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + 700 * NS_PER_MS;
	for (int i = 1; i % 512 || clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns; i++) {
		disturbed += read(zero_fd, buffer, sizeof(buffer)) != sizeof(buffer);
		disturbed += ppoll(NULL, 0, &(struct timespec){ 0, i % 512 ? 0 : 1000 }, NULL) != 0;
	}
}

static uint64_t timed_us(void (*part)(void))
{
	uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	part();
	return (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / NS_PER_US;
}

int main(void)
{
	zero_fd = open("/dev/zero", O_RDONLY);
	(void)setvbuf(stdout, NULL, _IOLBF, 0);
	(void)puts("ready");
	for (char line[8]; fgets(line, sizeof(line), stdin);) {
		printf("{\"part_long\": %" PRIu64, timed_us(part_long));
		printf(", \"part_system\": %" PRIu64, timed_us(part_system));
		printf(", \"part_short\": %" PRIu64, timed_us(part_short));
		printf(", \"disturbed\": %d}\n", disturbed);
	}
	return 0;
}
