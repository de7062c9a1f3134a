// Matches providers and events against a recording's filters.
#include "agent/events/filters.h"

static int fold(char letter)
{
	return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

// Not fnmatch: that follows the program's locale, and gives [ and \ meanings of their own.
static bool wildcards_match(const char *pattern, const char *name)
{
	const char *after_star = NULL, *star_took_to = NULL;
	while (*name) {
		if (*pattern == '*') {
			after_star = ++pattern;
			star_took_to = name;
		} else if (*pattern == '?' || fold(*pattern) == fold(*name)) {
			pattern++;
			name++;
		} else if (after_star) {
			pattern = after_star;
			name = ++star_took_to;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

static bool filter_names(const struct provider_filter *filter, const char *provider,
			 const struct guid *guid)
{
	struct guid wanted;
	return wildcards_match(filter->pattern, provider) ||
	       (guid_parse(filter->pattern, &wanted) && guid_equal(&wanted, guid));
}

bool filters_merge(const struct filters *filters, const char *provider, const struct guid *guid,
		   struct provider_filter *merged_out)
{
	bool named = false;
	*merged_out = (struct provider_filter){ 0 };
	for (size_t i = 0; i < filters->count; i++) {
		const struct provider_filter *filter = &filters->items[i];
		if (!filter_names(filter, provider, guid))
			continue;
		named = true;
		merged_out->keywords |= filter->keywords;
		if (filter->level > merged_out->level)
			merged_out->level = filter->level;
		if (filter->arguments[0])
			memcpy(merged_out->arguments, filter->arguments, sizeof(filter->arguments));
	}
	return named;
}

bool filters_select(const struct filters *filters, const char *provider, const struct guid *guid,
		    const struct event_type *type)
{
	for (size_t i = 0; i < filters->count; i++) {
		const struct provider_filter *filter = &filters->items[i];
		// PROFATTACH_ALWAYS is 0, and so within every level.
		if ((!type->keywords || type->keywords & filter->keywords) &&
		    type->level <= filter->level && filter_names(filter, provider, guid))
			return true;
	}
	return false;
}
