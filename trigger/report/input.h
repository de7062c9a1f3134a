// A trace that can be read more than once, and gives the same bytes each time.
#pragma once

#include "trigger/profile/passes.h"

// Zero is a closed one.
struct report_input {
	const char *name;
	FILE *file;
	uint64_t size; // When it was opened: a recording may still be adding to it.
	struct operation operation;
	struct collector *collector; // Owned, and set by the caller.
};

// "-" is standard input. What comes through a pipe is kept in a temporary file.
bool input_open(struct report_input *input, const char *path, const struct operation *operation,
		struct profattach_error *err);
void input_release(struct report_input *input);

// Hands every byte to the sink, unless the operation is cancelled.
bool input_pour(const struct report_input *input, struct sink sink, struct profattach_error *err);

// One whole pass of its collector.
bool input_collect(const struct report_input *input, const struct profile_observer *observer,
		   struct profattach_error *err);
