// The syntax of --providers.
#pragma once

#include "common/recording.h"
#include "trigger/base/bytes.h"
#include "trigger/base/error.h"

// Appends a struct provider_filter for each NAME[:KEYWORDS[:LEVEL[:ARGUMENTS]]] of the list.
bool providers_parse(const char *list, struct bytes *filters, struct profattach_error *err);
