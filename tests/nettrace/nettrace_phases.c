// Does what each line of its input says, and answers when it has: "early MS" and "late MS" spin in
// the function of that name, "orders COUNT" writes events, and "crash" does not answer.
#include "common/clock.h"

#include <profattach/events.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

PROFATTACH_PROVIDER(shop, "Acme-Shop");
PROFATTACH_EVENT(shop, order, 1, PROFATTACH_INFO, 0x1, (u64, id), (str, item));

static inline __attribute__((always_inline)) void spin(uint64_t ms, unsigned step)
{
	uint64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + ms * NS_PER_MS;
	while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		for (volatile unsigned i = 0; i < 200000; i += step)
			;
}

__attribute__((noinline)) static void early(uint64_t ms)
{
	spin(ms, 1);
}

__attribute__((noinline)) static void late(uint64_t ms)
{
	spin(ms, 2);
}

int main(void)
{
	uint64_t orders = 0;
	for (char line[64]; fgets(line, sizeof(line), stdin); (void)fflush(stdout)) {
		uint64_t count = strtoull(line + strcspn(line, " "), NULL, 10);
		if (line[0] == 'e')
			early(count);
		else if (line[0] == 'l')
			late(count);
		else if (line[0] == 'c')
			(void)raise(SIGSEGV);
		for (; line[0] == 'o' && count; count--)
			shop_order(orders++, "tea");
		puts(shop_order_enabled() ? "recorded" : "unrecorded");
	}
	return 0;
}
