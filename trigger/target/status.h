// The lines of a status reply as JSON.
#pragma once

#include "trigger/base/text.h"

// An object with the arrays "profilers", "recordings" and "providers". Takes the lines apart.
json_object *status_json(struct bytes *lines);
