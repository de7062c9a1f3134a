// Rewrites "at the end" rundown events as their "at the start" twins, which have the same payloads.
#include "trigger/dotnet/snapshot.h"

#include "trigger/nettrace/clr_events.h"

#include <string.h>

static bool take_event(void *context, const struct trace_event *event, struct profattach_error *err)
{
	(void)err;
	struct snapshot *snapshot = context;
	struct trace_metadata twin = *event->metadata;
	bool is_method = twin.id == RUNDOWN_METHOD_AT_END;
	if ((!is_method && twin.id != RUNDOWN_MODULE_AT_END) ||
	    strcmp(twin.provider, RUNDOWN_PROVIDER) != 0)
		return true;
	uint32_t *kinds = is_method ? snapshot->method_kinds : snapshot->module_kinds;
	if (!kinds[twin.options.version]) {
		twin.id = is_method ? RUNDOWN_METHOD_AT_START : RUNDOWN_MODULE_AT_START;
		twin.name = "";
		twin.field_count = 0;
		kinds[twin.options.version] = writer4_kind(snapshot->writer, &twin);
	}
	writer4_event(snapshot->writer,
		      &(struct writer4_event){ .kind = kinds[twin.options.version],
					       .payload = event->payload,
					       .payload_size = event->payload_size });
	return true;
}

struct trace_consumer snapshot_consumer(struct snapshot *snapshot)
{
	return (struct trace_consumer){ .event = take_event, .context = snapshot };
}
