// A profiler that does nothing, so that only the attach is tested and timed. That takes four
// seconds in a process with SLOW_ATTACH set.
#include <profattach/profiler.h>

#include <stdlib.h>
#include <unistd.h>

static int attach(const struct profattach_host *host, const void *data, size_t size)
{
	(void)host;
	(void)data;
	(void)size;
	if (getenv("SLOW_ATTACH"))
		(void)sleep(4);
	return 0;
}

static void detach(void)
{
}

PROFATTACH_PROFILER(.id = "3d0c5b7e-91a4-4f26-b8d1-6e2f7a9c0b54", .name = "idle", .attach = attach,
		    .detach = detach);
