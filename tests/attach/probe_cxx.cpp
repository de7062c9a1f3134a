// A C++ profiler that aborts if a sample ever finds its static object destroyed.
#include <profattach/profiler.h>

#include <atomic>
#include <cstdlib>
#include <unistd.h>

namespace
{
struct Guard {
	std::atomic<bool> alive{ true };
	~Guard()
	{
		alive = false;
		(void)usleep(20000); // Time for samples to come, if they still can.
	}
} guard;

void on_sample(const profattach_sample *)
{
	if (!guard.alive)
		std::abort();
}

int attach(const profattach_host *host, const void *, size_t)
{
	return host->sample_cpu(host, 0, on_sample);
}
} // namespace

PROFATTACH_PROFILER(.id = "{DF1C2A9E-3B7D-4E58-9A10-5C2D8E7F4B31}", .name = "probe-cxx",
		    .attach = attach);
