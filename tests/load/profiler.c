// A profiler that does nothing, so that only the attach is tested and timed.
#include <profattach/profiler.h>

static int attach(const struct profattach_host *host, const void *data, size_t size)
{
	(void)host;
	(void)data;
	(void)size;
	return 0;
}

static void detach(void)
{
}

PROFATTACH_PROFILER(.id = "3d0c5b7e-91a4-4f26-b8d1-6e2f7a9c0b54", .name = "idle", .attach = attach,
		    .detach = detach);
