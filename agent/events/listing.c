// Prints providers and their events for the status reply.
#include "agent/events/listing.h"
#include "common/buffers.h"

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

// Starts a line, keeping the name within its column.
static void line_start(FILE *out, const char *kind, const char *name)
{
	(void)fprintf(out, "%s\t", kind);
	for (; *name; name++)
		(void)fputc(*name == '\t' || *name == '\n' ? ' ' : *name, out);
}

void listing_print(FILE *out, const struct profattach_provider *all,
		   const struct profattach_provider *provider, bool enabled)
{
	char guid[GUID_TEXT_SIZE];
	guid_format(&provider->guid, guid);
	line_start(out, "provider", provider->name);
	(void)fprintf(out, "\t%s\t%d\n", guid, enabled);

	uint8_t listed[(RECORD_TYPE_MAX + 1) / 8] = { 0 };
	for (const struct profattach_provider *twin = all; twin; twin = twin->next) {
		const struct entry *entry = are_twins(provider, twin) ? twin->entries : NULL;
		for (; entry; entry = entry->next) {
			const struct event_type *type = entry->type;
			if (listed[type->number / 8] & 1U << type->number % 8)
				continue;
			listed[type->number / 8] |= 1U << type->number % 8;
			line_start(out, "event", type->name);
			(void)fprintf(out, "\t%" PRIu32 "\t%u\t%u\t%" PRIx64 "\t%d\n", type->id,
				      type->version, type->level, type->keywords,
				      profattach_event_enabled(entry->event));
		}
	}
}
