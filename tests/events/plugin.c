// A library that writes events as it loads, when called, from its callback and as it unloads.
#include "tests/events/app.h"

static void tell(const struct profattach_provider_change *change, void *context)
{
	(void)context;
	app_told(change->starting, change->arguments);
}

PROFATTACH_PROVIDER_CALLBACK(app, tell, NULL);

__attribute__((constructor)) static void on_load(void)
{
	app_count(0, 0);
}

__attribute__((destructor)) static void on_unload(void)
{
	app_count(0, 1);
}

void plugin_write(uint32_t n)
{
	app_here(n);
}
