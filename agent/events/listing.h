// The lines of the status reply about providers. Each library that declares a provider registers
// its own copy; such twins are listed as one.
#pragma once

#include "agent/events/provider.h"

#include <stdio.h>

bool listing_has_later_twin(const struct profattach_provider *provider);

// Prints the provider, and each distinct event of it and its twins in `all`.
void listing_print(FILE *out, const struct profattach_provider *all,
		   const struct profattach_provider *provider, bool enabled);
