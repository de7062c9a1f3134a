// A user's profiler that ends the process if the agent calls it outside its time.
#include <profattach/profiler.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const struct profattach_host *host;
static atomic_bool attached;
static atomic_int inside;

static void on_sample(const struct profattach_sample *sample)
{
	inside++;
	if (!attached || !sample->frame_count || sample->frame_count > PROFATTACH_STACK_MAX)
		abort();
	inside--;
}

static void module_visit(const struct profattach_module *module, void *context)
{
	(void)context;
	if (!attached || module->start > module->end)
		abort();
}

static void tick(void)
{
	host->modules(module_visit, NULL);
}

static int attach(const struct profattach_host *given, const void *data, size_t size)
{
	if (strlen(data) != size || attached)
		abort();
	host = given;
	host->every(host, 20000000, tick);
	int error = host->sample_cpu(host, 1000, on_sample);
	attached = !error;
	return error;
}

static void detach(void)
{
	if (!atomic_exchange(&attached, false) || inside)
		abort();
}

PROFATTACH_PROFILER(.id = "7d2e41c9-0b6a-4f38-95d1-c3a8e6f0b247", .name = "strict",
		    .attach = attach, .detach = detach);
