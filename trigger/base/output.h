// A result file, or standard output, that replaces nothing until there is something to put there.
#pragma once

#include "trigger/base/outlet.h"
#include "trigger/base/sink.h"

#include <limits.h>

struct output {
	struct outlet outlet; // Its descriptor is ours while it is open.
	char path[PATH_MAX];  // "-" for standard output; the folder of a scratch file.
	bool created, begun, scratch;
};

#define fail_standard_output(err)                                                                  \
	fail(err, PROFATTACH_FAILED, errno,                                                        \
	     "check where standard output goes, and its free space",                               \
	     "cannot write to standard output")

// Checks that `path` can be written, and leaves what it holds for now. "-" is standard output.
bool output_open(struct output *output, const char *path, struct profattach_error *err);

// Makes a new file STEM.EXTENSION, or STEM-2.EXTENSION and so on, never one that exists.
bool output_open_new(struct output *output, const char *stem, const char *extension,
		     struct profattach_error *err);

// Makes a file in TMPDIR that has no name, so that nothing is left behind however we end.
bool output_open_scratch(struct output *output, struct profattach_error *err);

// The stream to write to. The first call empties the file.
FILE *output_begin(struct output *output);

// Each write goes straight to the file, so that it survives the trigger being killed.
struct sink output_sink(struct output *output);

// Closes it, and reports any write that failed.
bool output_finish(struct output *output, struct profattach_error *err);

// A scope guard. Removes a file that was made here and never begun.
void output_release(struct output *output);
