// Which providers and events the filters of one recording select.
#pragma once

#include "agent/events/event_type.h"
#include "common/recording.h"

struct filters {
	struct provider_filter *items;
	size_t count;
};

// False when no filter names the provider. Otherwise *merged_out has the keywords of all that do,
// their highest level, and the last arguments given.
bool filters_merge(const struct filters *filters, const char *provider, const struct guid *guid,
		   struct provider_filter *merged_out);

// True when any one filter names the provider and admits the event's keywords and level.
bool filters_select(const struct filters *filters, const char *provider, const struct guid *guid,
		    const struct event_type *type);
