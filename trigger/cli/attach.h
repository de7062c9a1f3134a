// The options that `attach` and `run --profiler` share.
#pragma once

#include "trigger/cli/command.h"

// clang-format off
#define OPTIONS_OF_PROFILER \
	{ "id", 0, "GUID", "Refuse a profiler that has another GUID" }, \
	{ "data", 0, "TEXT", "Client data for the profiler" }, \
	{ "data-file", 0, "FILE", "The same from a file, byte for byte; - is standard input" }
// clang-format on

// Fills in the GUID and the client data, which `data` then holds.
bool profiler_options_parse(const struct invocation *invocation, struct attach_options *options,
			    struct bytes *data, struct profattach_error *err);
