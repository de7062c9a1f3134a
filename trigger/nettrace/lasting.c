// Knows which events carry names, and when nothing can need one of them any more.
#include "trigger/nettrace/lasting.h"

#include "trigger/nettrace/cursor.h"

#define SYSTEM_PROVIDER "Universal.System"
#define RUNDOWN_PROVIDER "Microsoft-Windows-DotNETRuntimeRundown"

bool lasting_kind(const struct trace_metadata *metadata)
{
	static const struct {
		const char *provider;
		uint32_t first_id, last_id;
	} kinds[] = {
		{ SYSTEM_PROVIDER, 0, UINT32_MAX },
		{ "Profattach.Symbols", 0, UINT32_MAX },
		{ "Profattach.Profiler", 0, UINT32_MAX },
		{ "Microsoft-DotNETCore-EventPipe", 0, UINT32_MAX },
		{ RUNDOWN_PROVIDER, 0, UINT32_MAX },
		{ "Microsoft-Windows-DotNETRuntime", 135, 144 }, // Methods.
		{ "Microsoft-Windows-DotNETRuntime", 149, 157 }, // Modules and assemblies.
	};
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (metadata->id >= kinds[i].first_id && metadata->id <= kinds[i].last_id &&
		    strcmp(metadata->provider, kinds[i].provider) == 0)
			return true;
	return false;
}

bool lasting_is_stop(const struct trace_metadata *metadata)
{
	return strcmp(metadata->name, "DCEndInit") == 0 &&
	       strcmp(metadata->provider, RUNDOWN_PROVIDER) == 0;
}

static bool is_system(const struct trace_metadata *metadata, const char *name)
{
	return strcmp(metadata->name, name) == 0 &&
	       strcmp(metadata->provider, SYSTEM_PROVIDER) == 0;
}

bool lasting_is_mapping(const struct trace_metadata *metadata)
{
	return is_system(metadata, "ProcessMapping");
}

// One of the varuints that the payload starts with. False when there is none of that name.
static bool leading_number(const struct kept_event *event, const char *name, uint64_t *value_out)
{
	const struct trace_metadata *metadata = event->metadata;
	struct cursor in = cursor_over(kept_payload(event), event->payload_size);
	for (uint32_t i = 0; i < metadata->field_count; i++) {
		if (metadata->fields[i].type != FIELD_VARUINT)
			break;
		*value_out = cursor_varuint(&in);
		if (strcmp(metadata->fields[i].name, name) == 0)
			return !in.failed;
	}
	return false;
}

// A process, or with `end` a range of its addresses.
struct place {
	uint64_t pid, start, end;
};

struct survey {
	struct intern places;
	struct bytes latest; // By place, the event that ended the process or last mapped the range.
	struct intern live_mappings;
	bool keep_unused, failed;
};

static void survey_release(struct survey *survey)
{
	intern_release(&survey->places);
	intern_release(&survey->live_mappings);
	bytes_release(&survey->latest);
}

static struct place place_of(const struct segment *segment, const struct kept_event *event)
{
	struct place place = { segment_thread(segment, event->thread)->pid };
	if (lasting_is_mapping(event->metadata)) {
		leading_number(event, "StartAddress", &place.start);
		leading_number(event, "EndAddress", &place.end);
	}
	return place;
}

static void note_latest(struct survey *survey, struct place place, const struct kept_event *event)
{
	uint32_t number = intern_add(&survey->places, &place, sizeof(place));
	if (number == BYTES_COUNT(const void *, &survey->latest))
		bytes_extend(&survey->latest, sizeof(const void *));
	if (number < BYTES_COUNT(const void *, &survey->latest))
		BYTES_ITEMS(const void *, &survey->latest)[number] = event;
	else
		survey->failed = true;
}

// Events of one segment lie in memory in their order. NULL when there is none.
static const struct kept_event *latest(const struct survey *survey, struct place place)
{
	uint32_t number = intern_find(&survey->places, &place, sizeof(place));
	return number < BYTES_COUNT(const void *, &survey->latest)
		       ? BYTES_ITEMS(const void *, &survey->latest)[number]
		       : NULL;
}

static bool is_needed(const struct survey *survey, const struct segment *old,
		      const struct kept_event *event)
{
	const struct trace_metadata *metadata = event->metadata;
	uint64_t mapping;
	if (leading_number(event, "MappingId", &mapping))
		return survey->keep_unused || intern_find(&survey->live_mappings, &mapping,
							  sizeof(mapping)) != INTERN_NONE;
	// Texts and the metadata of mappings are shared between processes.
	if (strcmp(metadata->provider, SYSTEM_PROVIDER) != 0 ||
	    is_system(metadata, "ProcessMappingMetadata"))
		return true;
	struct place place = place_of(old, event);
	const struct kept_event *ended = latest(survey, (struct place){ place.pid });
	return (!ended || event > ended) && (!place.end || latest(survey, place) == event);
}

static void note_if_mapping(struct survey *survey, const struct kept_event *event)
{
	uint64_t id;
	if (event->lasting && lasting_is_mapping(event->metadata) &&
	    leading_number(event, "Id", &id))
		survey->failed |=
			intern_add(&survey->live_mappings, &id, sizeof(id)) == INTERN_NONE;
}

bool lasting_copy(const struct segment *old, const struct bytes *recent, bool keep_unused,
		  size_t size_limit, struct segment *copy_out)
{
	SCOPED(survey_release) struct survey survey = { .keep_unused = keep_unused };
	for (const struct kept_event *event = NULL; (event = segment_next(old, event));) {
		struct place place = place_of(old, event);
		if (place.end || is_system(event->metadata, "ProcessExit"))
			note_latest(&survey, place, event);
	}
	for (const struct kept_event *event = NULL; (event = segment_next(old, event));)
		if (is_needed(&survey, old, event))
			note_if_mapping(&survey, event);
	FOR_EACH (const struct segment, segment, recent)
		for (const struct kept_event *event = NULL; (event = segment_next(segment, event));)
			note_if_mapping(&survey, event);

	size_t needed = 0, count = 0;
	for (const struct kept_event *event = NULL; (event = segment_next(old, event));) {
		if (is_needed(&survey, old, event)) {
			needed += sizeof(*event) + event->payload_size;
			count++;
		}
	}
	// What is newer overrides what is older, so losing the oldest never makes a name wrong.
	size_t to_skip = needed > size_limit ? count / 2 : 0;
	for (const struct kept_event *event = NULL; (event = segment_next(old, event));) {
		if (!is_needed(&survey, old, event))
			continue;
		if (to_skip)
			to_skip--;
		else
			survey.failed |= !segment_copy(copy_out, old, event);
	}
	return !survey.failed;
}
