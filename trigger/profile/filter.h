// The filters that go by name, and so can be applied only once names are known.
#pragma once

#include "trigger/profile/profile.h"

#include <regex.h>

// Zero is one that was not given.
struct pattern {
	const char *text;
	bool compiled;
	regex_t regex;
};

// `text` may be NULL. `what` names the option in a message.
bool pattern_compile(const char *what, const char *text, struct pattern *pattern_out,
		     struct profattach_error *err);
void pattern_release(struct pattern *pattern);

// False for a pattern that was not given.
bool pattern_is_in(const struct pattern *pattern, const char *function);

// True also for a list that is NULL.
bool list_has(const char *list, uint64_t id, const char *name);
