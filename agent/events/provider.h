// A registered provider and its events. The registry's lock guards all of it.
#pragma once

#include "agent/events/event_type.h"
#include "common/recording.h"

#include <pthread.h>

struct entry {
	struct entry *next;
	struct profattach_event *event;
	const struct event_type *type;
};

struct profattach_provider {
	struct profattach_provider *next;
	struct entry *entries, **entries_end;
	struct guid guid;
	bool exclusive; // Once bound, it ignores filters for good.
	uint32_t bound; // A bit for each slot.

	profattach_provider_callback *callback;
	void *context;
	uint64_t told[RECORDINGS_MAX]; // The serial of each recording that the callback saw start.
	bool calling;		       // The callback is running, on `caller`.
	pthread_t caller;
	bool delete_deferred; // It was unregistered from its own callback.
	char name[];
};
