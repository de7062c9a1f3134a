// Prints providers and their events for the status reply.
#include "agent/events/listing.h"
#include "common/buffers.h"
#include "common/cell.h"

#include <inttypes.h>

static bool are_twins(const struct profattach_provider *a, const struct profattach_provider *b)
{
	return guid_equal(&a->guid, &b->guid) && strcmp(a->name, b->name) == 0;
}

bool listing_has_later_twin(const struct profattach_provider *provider)
{
	for (const struct profattach_provider *other = provider->next; other; other = other->next)
		if (are_twins(provider, other))
			return true;
	return false;
}

void listing_print(FILE *out, const struct profattach_provider *all,
		   const struct profattach_provider *provider, bool enabled)
{
	char guid[GUID_TEXT_SIZE];
	guid_format(&provider->guid, guid);
	cell_print(out, "provider", '\t');
	cell_print(out, provider->name, '\t');
	(void)fprintf(out, "%s\t%d\n", guid, enabled);

	uint8_t listed[(RECORD_TYPE_MAX + 1) / 8] = { 0 };
	for (const struct profattach_provider *twin = all; twin; twin = twin->next) {
		const struct entry *entry = are_twins(provider, twin) ? twin->entries : NULL;
		for (; entry; entry = entry->next) {
			const struct event_type *type = entry->type;
			if (listed[type->number / 8] & 1U << type->number % 8)
				continue;
			listed[type->number / 8] |= 1U << type->number % 8;
			cell_print(out, "event", '\t');
			cell_print(out, type->name, '\t');
			(void)fprintf(out, "%" PRIu32 "\t%u\t%u\t%" PRIx64 "\t%d\n", type->id,
				      type->version, type->level, type->keywords,
				      profattach_event_enabled(entry->event));
		}
	}
}
