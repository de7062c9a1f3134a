// The cpu profiler: writes each sample as a Universal.Events "cpu" event. Client data: hz=N
#include "agent/profilers/setting.h"
#include "common/varint.h"

#include <profattach/profiler.h>

static const struct profattach_host *host;
static struct profattach_event cpu;

static void on_sample(const struct profattach_sample *sample)
{
	uint8_t value[VARINT_MAX];
	size_t size = (size_t)(varint_put(value, sample->cpu_ns) - value);
	host->event_write(&cpu, value, size, sample->frames, sample->frame_count,
			  sample->context ? 0 : sample->tid);
}

static int attach(const struct profattach_host *given, const void *data, size_t size)
{
	static const struct profattach_provider_info universal = {
		.size = sizeof(universal),
		.name = "Universal.Events",
		.guid = "bc5e5d63-9799-5873-33d9-fba8316cef71",
	};
	static const struct profattach_field value = { "Value", PROFATTACH_TYPE_VARUINT };
	static const struct profattach_event_info info = {
		.size = sizeof(info), .id = 1, .name = "cpu", .field_count = 1, .fields = &value
	};
	(void)size;
	host = given;
	struct profattach_provider *provider = host->provider_register(host, &universal);
	if (!provider || !host->event_register(provider, &info, &cpu)) {
		host->error(host, "cannot register its event");
		return 1;
	}
	return host->sample_cpu(host, (uint32_t)setting_read(data, "hz="), on_sample);
}

PROFATTACH_PROFILER(.id = "3c0b7a52-91d4-4f6e-b8a3-7e25c41d09f1", .name = "cpu", .attach = attach,
		    .flags = PROFATTACH_STAY_AT_EXIT);
