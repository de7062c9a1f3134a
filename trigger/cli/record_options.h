// The options that `record` and `top` share.
#pragma once

#include "trigger/base/parse.h"
#include "trigger/cli/command.h"

// Holds what the options point to. Zero is a valid empty value.
struct record_lists {
	struct bytes profilers, filters;
};

void record_lists_release(struct record_lists *lists);

// Reads --profilers, --providers, --frequency, --duration, --heap-sample, --buffer-size,
// --children,
// --no-children and --no-load. Leaves `progress` and `context` alone.
bool record_options_parse(const struct invocation *invocation, struct record_options *options,
			  struct record_lists *lists, struct profattach_error *err);

// An option that is a duration or a size, and not zero. Leaves *value_out alone when it is absent.
bool cli_amount(const struct invocation *invocation, const char *option,
		__typeof__(parse_size) parse, uint64_t *value_out, struct profattach_error *err);
