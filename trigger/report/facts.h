// What a reader must know about a recording before believing its figures.
#pragma once

#include "trigger/report/report.h"

// Lines for the command, the duration, drops, a missing end and the profilers' notes.
void facts_print(const struct profile *profile, FILE *out);

// One line: "CPU time: 4.21 s in 1,052 samples at 250 Hz".
void facts_print_measure(const struct profile *profile, enum measure measure, FILE *out);

// The same two as new objects.
json_object *facts_json(const struct profile *profile);
json_object *facts_measure_json(const struct profile *profile, enum measure measure);

// Tells the operation of drops, a missing end and the notes, for an output that cannot say so.
void facts_notify(const struct profile *profile, const char *prefix,
		  const struct operation *operation);

// "nanoseconds", "bytes" or "count".
const char *facts_unit_name(enum measure measure);

static inline double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

#define MEASURE_TEXT(unit, value) measure_format(unit, value, (char[MEASURE_TEXT_SIZE]){ 0 })
