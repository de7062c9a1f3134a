// Anchors the cycle counter to the clock.
#include "trigger/record/drain_clock.h"
#include "common/clock.h"
#include "common/cpu_x86_64.h"

#include <fcntl.h>

enum {
	SMALL_FILE_MAX = 4096,
	ANCHOR_TRIES = 3, // The tightest is kept, in case one is interrupted.
};

void drain_clock_start(struct drain_clock *clock)
{
	SCOPED_BYTES struct bytes source = { 0 };
	bool trusted = bytes_append_file(
			       &source, AT_FDCWD,
			       "/sys/devices/system/clocksource/clocksource0/current_clocksource",
			       SMALL_FILE_MAX) &&
		       strcmp((const char *)source.data, CYCLES_CLOCKSOURCE "\n") == 0;
	*clock = (struct drain_clock){ .has_cycles = trusted };
	drain_clock_anchor(clock);
}

void drain_clock_anchor(struct drain_clock *clock)
{
	if (!clock->has_cycles) {
		clock->ns = clock_now_ns();
		return;
	}
	struct drain_clock previous = *clock;
	uint64_t tightest = UINT64_MAX;
	for (int i = 0; i < ANCHOR_TRIES; i++) {
		cycles_fence();
		uint64_t before = cycles_read();
		uint64_t ns = clock_now_ns();
		cycles_fence();
		uint64_t spread = cycles_read() - before;
		if (spread <= tightest) {
			tightest = spread;
			clock->cycles = before + spread / 2;
			clock->ns = ns;
		}
	}
	// The counter may start again after a suspend; the old rate then stands.
	if (clock->cycles > previous.cycles)
		clock->ns_per_cycle =
			(uint64_t)(((unsigned __int128)(clock->ns - previous.ns) << 32) /
				   (clock->cycles - previous.cycles));
}

// The file starts "monotonic SECONDS NANOSECONDS".
static int64_t namespace_offset_ns(int dir_fd, const char *path)
{
	SCOPED_BYTES struct bytes offsets = { 0 };
	if (!bytes_append_file(&offsets, dir_fd, path, SMALL_FILE_MAX))
		return 0;
	char *text = (char *)offsets.data;
	int64_t seconds = strtoll(text + strcspn(text, " "), &text, 10);
	return seconds * (int64_t)NS_PER_S + strtoll(text, NULL, 10);
}

int64_t drain_clock_offset_ns(const struct process *process)
{
	return namespace_offset_ns(process->dir_fd, "timens_offsets") -
	       namespace_offset_ns(AT_FDCWD, "/proc/self/timens_offsets");
}
