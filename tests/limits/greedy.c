// A profiler that takes what its client data names until the agent says no: "sampler", "providers",
// "events" or "long names". It refuses with how many providers it got. In a recording it asks for
// endless ticks, and writes a long note.
#include <profattach/profiler.h>

#include <errno.h>
#include <string.h>

enum {
	ATTEMPTS = 70000,
	LONG_NAME_SIZE = 60000
};

static const struct profattach_host *recorded_host;
static unsigned long ticks;

static void tick(void)
{
	ticks++;
}

static void detach(void)
{
	static char text[LONG_NAME_SIZE + 1];
	if (!recorded_host)
		return;
	recorded_host->note(recorded_host, "%lu ticks", ticks);
	recorded_host->note(recorded_host, "%s", (char *)memset(text, 'n', LONG_NAME_SIZE));
}

static void on_sample(const struct profattach_sample *sample)
{
	(void)sample;
}

static struct profattach_provider *provider_add(const struct profattach_host *host)
{
	static const struct profattach_provider_info info = { sizeof(info), .name = "Greedy" };
	return host->provider_register(host, &info);
}

static void events_add(const struct profattach_host *host, uint32_t count, size_t name_size)
{
	static char name[LONG_NAME_SIZE + 1];
	static struct profattach_event events[ATTEMPTS];
	struct profattach_provider *provider = provider_add(host);
	struct profattach_event_info info = { sizeof(info), .name = memset(name, 'e', name_size) };
	while (info.id < count && host->event_register(provider, &info, &events[info.id]))
		info.id++;
}

static int attach(const struct profattach_host *host, const void *data, size_t size)
{
	(void)size;
	if (strcmp(data, "sampler") == 0)
		return host->sample_cpu(host, 0, on_sample);
	if (strstr(data, "hz=")) {
		recorded_host = host;
		host->every(host, 1, tick);
	}
	if (strcmp(data, "events") == 0)
		events_add(host, ATTEMPTS, 1);
	if (strcmp(data, "long names") == 0)
		events_add(host, 300, LONG_NAME_SIZE);
	if (strcmp(data, "providers") != 0)
		return 0;
	int count = 0;
	while (count < ATTEMPTS && provider_add(host))
		count++;
	host->error(host, "got %d, then %s", count, strerror(errno));
	return 1;
}

PROFATTACH_PROFILER(.id = "00000000-3b7d-4e58-9a10-5c2d8e7f4b31", .name = "greedy-00000000",
		    .attach = attach, .detach = detach);
