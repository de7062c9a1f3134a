// Where `record` puts its trace: a file of any format, whole or only the newest stretch.
#pragma once

#include "trigger/base/output.h"
#include "trigger/report/report.h"

// Zero is a valid empty value.
struct destination {
	struct output output;
	const struct report_format *format; // NULL for the trace itself.
	char trace_path[PATH_MAX];	    // Where it can be read afterwards; "" for a stream.
	struct trace_window *window;
	struct output scratch; // Holds the trace when `output` does not.
};

// A NULL `path` makes a new file from `stem`. A non-zero `last_ns` keeps only that much.
bool destination_open(struct destination *destination, const char *path, const char *stem,
		      uint64_t last_ns, struct profattach_error *err);
struct sink destination_sink(struct destination *destination);

// Writes the stretch that is kept so far to a new file beside the output.
bool destination_snapshot(struct destination *destination, const struct operation *operation,
			  struct profattach_error *err);

bool destination_finish(struct destination *destination, const struct operation *operation,
			struct profattach_error *err);
void destination_release(struct destination *destination);
