// The providers and events that have a meaning in a profile.
#include "trigger/profile/roles.h"

enum role role_of(const struct trace_metadata *metadata)
{
	static const struct {
		const char *provider, *event;
		enum role role;
	} known[] = {
		{ "Universal.Events", "cpu", ROLE_CPU },
		{ "Profattach.Wall", "wall", ROLE_WALL },
		{ "Profattach.Heap", "alloc", ROLE_ALLOC },
		{ "Profattach.Heap", "free", ROLE_FREE },
		{ "Profattach.Profiler", "note", ROLE_NOTE },
		{ "Microsoft-DotNETCore-EventPipe", "ProcessInfo", ROLE_PROCESS_INFO },
	};
	// The runtime gives this event no name.
	if (strcmp(metadata->provider, "Microsoft-DotNETCore-SampleProfiler") == 0 && !metadata->id)
		return ROLE_THREAD_SAMPLE;
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (strcmp(metadata->provider, known[i].provider) == 0 &&
		    strcmp(metadata->name, known[i].event) == 0)
			return known[i].role;
	return ROLE_PLAIN;
}

bool role_moves_thread(const struct trace_metadata *metadata)
{
	enum {
		ALLOCATION_TICK = 10,
		SAMPLED_ALLOCATION_HIGH = 20,
		SAMPLED_ALLOCATION_LOW = 32,
	};
	return strcmp(metadata->provider, "Microsoft-Windows-DotNETRuntime") == 0 &&
	       (metadata->id == ALLOCATION_TICK || metadata->id == SAMPLED_ALLOCATION_HIGH ||
		metadata->id == SAMPLED_ALLOCATION_LOW);
}

enum measure role_measure(enum role role)
{
	switch (role) {
	case ROLE_PLAIN:
		return MEASURE_EVENTS;
	case ROLE_CPU:
		return MEASURE_CPU;
	case ROLE_THREAD_SAMPLE:
		return MEASURE_THREAD_TIME;
	case ROLE_WALL:
		return MEASURE_WALL;
	case ROLE_ALLOC:
		return MEASURE_ALLOCATED;
	default:
		return MEASURE_COUNT;
	}
}

void role_text(const struct trace_event *event, uint32_t index, struct cursor *payload,
	       struct bytes *text)
{
	const struct trace_metadata *metadata = event->metadata;
	if (index < metadata->field_count && metadata->fields[index].type == FIELD_UTF16_STRING) {
		payload_append_utf16(text, cursor_utf16(payload));
		return;
	}
	struct slice utf8 = cursor_utf8(payload);
	bytes_append(text, utf8.data, utf8.size);
}

void role_wall_state(const struct trace_event *event, struct cursor *payload, struct bytes *text)
{
	static const char *const states[] = { NULL, "[waiting", "[uninterruptible", "[stopped" };
	uint64_t state = role_number(event, 1, payload);
	if (!state)
		return;
	const char *opening = states[state < COUNT_OF(states) ? state : 1];
	bytes_append(text, opening, strlen(opening));
	size_t without_call = text->size;
	bytes_append(text, " in ", strlen(" in "));
	size_t before_call = text->size;
	role_text(event, 2, payload, text);
	if (text->size == before_call)
		text->size = without_call;
	bytes_append(text, "]", 1);
}
