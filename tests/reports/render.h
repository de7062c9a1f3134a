// Puts the bytes of a trace through every format, for the sanitizers to watch.
#pragma once

#include "trigger/report/report.h"

// Returns how many formats gave a report.
size_t render_every_format(const void *trace, size_t size, const struct report_options *options);
