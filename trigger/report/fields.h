// An event's payload and stack as JSON.
#pragma once

#include "trigger/profile/passes.h"
#include "trigger/report/emit.h"

// Appends the fields as an object. False when they are not all of the payload, because the trace
// does not describe it or describes it wrongly. Keep one `scratch` for many calls.
bool emit_fields(struct bytes *text, const struct trace_event *event, struct bytes *scratch);

// Appends those of the members "payload", "activity", "related_activity" and "stack" that the event
// has, each after a comma. `labels` are quoted. "payload" is for an event that is not `described`.
void emit_extras(struct bytes *text, const struct profile *profile, const struct labels *labels,
		 const struct observed_event *observed, bool described);
