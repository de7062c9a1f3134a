// The lines of a status reply as JSON.
#pragma once

#include "trigger/base/json.h"
#include "trigger/target/target.h"

// An object with the arrays "profilers", "recordings" and "providers". Takes the lines apart.
json_object *status_json(struct bytes *lines);

// Asks the target, and adds "pid". NULL on failure.
json_object *status_query(const struct target *target, const struct operation *operation,
			  struct profattach_error *err);
