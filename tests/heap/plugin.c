// A library that allocates in its constructor and in a call. With TAGGED, it checks that its
// blocks come from the allocator that it was linked to.
#include "tests/heap/ledger.h"

size_t tagged_size(void *block);

static void *volatile held;

PART __attribute__((constructor)) void plugin_begin(void)
{
	held = malloc(333);
}

PART __attribute__((destructor)) void plugin_end(void)
{
	free(held);
}

PART void plugin_work(struct ledger *ledger)
{
	void *block = booked(ledger, calloc(10, 10), 100);
#ifdef TAGGED
	if (tagged_size(block) != 100)
		abort();
#endif
	free(booked(ledger, realloc(block, 200), 200));
	leaked(ledger, malloc(17), 17);
}
