// The syntax of --providers, and matching what it gives.
#include "agent/events/filters.h"
#include "trigger/record/providers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED_FREE char *list = strndup(size ? (const char *)data : "", size);
	SCOPED_BYTES struct bytes parsed = { 0 };
	struct profattach_error err;
	if (providers_parse(list, &parsed, &err) != (parsed.size > 0))
		abort();
	FOR_EACH (struct provider_filter, filter, &parsed) {
		// Any pattern matches its own text.
		struct provider_filter merged;
		if (!filter->pattern[0] || filter->level > PROFATTACH_VERBOSE ||
		    !filters_merge(&(struct filters){ filter, 1 }, filter->pattern,
				   &(struct guid){ 0 }, &merged) ||
		    strlen(merged.arguments) >= sizeof(merged.arguments))
			abort();
	}
	return 0;
}
