// What the page says in words about a recording and its measures.
#pragma once

#include "trigger/report/report.h"

// A JSON string that shows control characters as escapes, as the terminal reports do.
json_object *html_text(const char *text);

// {"facts": [[label, value], ...], "notes": [...]} for the report's profile or its baseline.
json_object *html_recording(const struct report *report, const struct profile *profile);

// One or two sentences on how to read the measure.
json_object *html_measure_note(const struct profile *profile, enum measure measure);
