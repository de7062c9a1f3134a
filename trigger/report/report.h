// Renders a trace file in one of the formats, and says what a format has to implement.
#pragma once

#include "trigger/base/json.h"
#include "trigger/base/output.h"
#include "trigger/profile/profile.h"

struct names;
struct profile_observer;
struct report_input;

// Zero gives the defaults.
struct report_options {
	struct profile_filter filter;
	const char *const *debug_dirs; // NULL, or ends in NULL.
	const char *measure;	       // A name from `measures`.
	const char *baseline;	       // The path of an older trace to compare with.
	const char *function;	       // top: show its callers and callees.
	uint64_t limit;		       // top: rows in a table.
	bool json;		       // top, summary: write the JSON form, on one line.
	bool by_total;		       // top: rank by total, not by self.
	bool lines;		       // Tell the lines of a function apart.
	bool roots;		       // folded: begin each stack with its process and thread.
};

// What a format is given.
struct report {
	const char *path;
	const struct report_options *options;
	const struct operation *operation;
	const struct profile *profile;	  // Filtered, and at the format's `detail`.
	const struct profile *baseline;	  // NULL unless comparing.
	enum measure measure;		  // The one that was asked for, or the default.
	const char *function;		  // The full name that the options mean, or NULL.
	struct names *names;		  // Has been fed the whole trace.
	const struct report_input *input; // For a second pass; see report_replay.
};

struct report_format {
	const char *name;
	const char *extensions[3]; // With their dots; the unused ones are NULL.
	enum profile_detail detail;
	bool binary;   // Never written to a terminal.
	bool compares; // Takes a baseline.
	bool ordered;  // Wants the profile's `runs`.
	bool factual;  // Says by itself that events were dropped or that the trace is partial.
	// Need not check its writes: the stream remembers a failure.
	bool (*write)(const struct report *report, FILE *out, struct profattach_error *err);
	// NULL for formats that are files for other programs.
	bool (*json)(const struct report *report, json_object **json_out,
		     struct profattach_error *err);
};

// Ends in NULL. The first is top.
extern const struct report_format *const report_formats[];

// By name, in either letter case.
bool report_format_find(const char *name, const struct report_format **format_out,
			struct profattach_error *err);

// By a name from `measures`, in either letter case; "heap" and "leaks" are understood too.
bool measure_find(const char *name, enum measure *measure_out, struct profattach_error *err);

// By the extension of a file's name. NULL when no format has it, as with ".nettrace".
const struct report_format *report_format_for_path(const char *path);

// By `name` unless that is NULL, and else by the output's extension. "-" gets top.
bool report_format_choose(const char *name, const char *output_path,
			  const struct report_format **format_out, struct profattach_error *err);

// Reads the trace at `path` ("-" is standard input) and writes it to `fd`. `options` and
// `operation` may be NULL. Drops and a partial trace are told in the report or as a notice.
// Refuses to write over a trace that it reads, or a binary format to a terminal.
bool report_render(const char *path, const struct report_format *format,
		   const struct report_options *options, const struct operation *operation, int fd,
		   struct profattach_error *err);

// The same to an output, which keeps what it holds unless the trace can be read. The caller
// finishes it. `facts_out`, which may be NULL, gets the facts of the recording.
bool report_render_output(const char *path, const struct report_format *format,
			  const struct report_options *options, const struct operation *operation,
			  struct output *output, json_object **facts_out,
			  struct profattach_error *err);

// The same as a JSON object, for a format that has `json`.
bool report_render_json(const char *path, const struct report_format *format,
			const struct report_options *options, const struct operation *operation,
			json_object **json_out, struct profattach_error *err);

// For a format that streams events: hands the trace's bytes to `sink` again, from the first.
bool report_replay(const struct report *report, struct sink sink, struct profattach_error *err);

// The same, decoded: shows `observer` the events and samples that pass the filter.
bool report_observe(const struct report *report, const struct profile_observer *observer,
		    struct profattach_error *err);

enum {
	MEASURE_TEXT_SIZE = 32
};

// Such as "1.25 s", "340 ms", "12.5 MiB" or "1,024". Returns `text_out`.
const char *measure_format(enum measure_unit unit, uint64_t value,
			   char text_out[MEASURE_TEXT_SIZE]);
