// Picks a format, reads a trace into a profile, and hands the one to the other.
#include "trigger/profile/passes.h"
#include "trigger/report/facts.h"
#include "trigger/report/formats.h"
#include "trigger/report/html.h"
#include "trigger/report/input.h"
#include "trigger/report/nettrace4.h"
#include "trigger/report/table.h"

#include <sys/stat.h>

const struct report_format *const report_formats[] = {
	&format_top,   &format_summary, &format_folded, &format_html,	   &format_speedscope,
	&format_pprof, &format_chrome,	&format_jsonl,	&format_nettrace4, NULL,
};

bool report_format_find(const char *name, const struct report_format **format_out,
			struct profattach_error *err)
{
	for (const struct report_format *const *format = report_formats; *format; format++) {
		if (strcasecmp((*format)->name, name) == 0) {
			*format_out = *format;
			return true;
		}
	}
	return fail(
		err, PROFATTACH_BAD_ARGUMENT, 0,
		"choose top, summary, folded, html, speedscope, pprof, chrome, jsonl or nettrace4",
		"there is no format '%s'", name);
}

const struct report_format *report_format_for_path(const char *path)
{
	const struct report_format *best = NULL;
	size_t path_size = strlen(path), best_size = 0;
	for (const struct report_format *const *format = report_formats; *format; format++) {
		const char *const *extensions = (*format)->extensions;
		for (size_t i = 0; i < COUNT_OF((*format)->extensions) && extensions[i]; i++) {
			size_t size = strlen(extensions[i]);
			if (size > best_size && size <= path_size &&
			    strcasecmp(path + path_size - size, extensions[i]) == 0) {
				best = *format;
				best_size = size;
			}
		}
	}
	return best;
}

bool report_format_choose(const char *name, const char *output_path,
			  const struct report_format **format_out, struct profattach_error *err)
{
	if (name)
		return report_format_find(name, format_out, err);
	*format_out =
		strcmp(output_path, "-") == 0 ? &format_top : report_format_for_path(output_path);
	return *format_out ||
	       fail(err, PROFATTACH_BAD_ARGUMENT, 0,
		    "add --format, or end the name in .html, .folded, .txt, .speedscope.json, "
		    ".json, .pb.gz or .jsonl",
		    "cannot tell the format from the name '%s'", output_path);
}

bool measure_find(const char *name, enum measure *measure_out, struct profattach_error *err)
{
	const char *proper = strcasecmp(name, "heap") == 0    ? "allocated"
			     : strcasecmp(name, "leaks") == 0 ? "live"
							      : name;
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
		if (strcasecmp(measures[measure].name, proper) == 0) {
			*measure_out = measure;
			return true;
		}
	}
	return fail(
		err, PROFATTACH_BAD_ARGUMENT, 0,
		"choose cpu, thread-time, wall, running, waiting, allocated, allocations, live, "
		"peak or events",
		"there is no measure '%s'", name);
}

// A report, and all that it points to.
struct loaded {
	struct report report;
	struct report_input input, old_input;
	struct profile profile, baseline;
};

static void loaded_release(struct loaded *loaded)
{
	input_release(&loaded->input);
	input_release(&loaded->old_input);
	profile_release(&loaded->profile);
	profile_release(&loaded->baseline);
}

static bool pass_run(const struct report_input *input, const struct report_format *format,
		     enum profile_detail detail, struct profile *profile_out,
		     struct profattach_error *err)
{
	if (format->ordered)
		collector_keep_runs(input->collector);
	return input_collect(input, NULL, err) &&
	       collector_profile(input->collector, detail, profile_out, err);
}

static bool profile_read(const struct report *report, const struct report_format *format,
			 const char *path, struct report_input *input, struct profile *profile_out,
			 struct profattach_error *err)
{
	const struct report_options *options = report->options;
	const struct profile_filter *filter = &options->filter;
	enum profile_detail detail = options->lines && format->detail == PROFILE_BY_FUNCTION
					     ? PROFILE_BY_LINE
					     : format->detail;
	if (!collector_create(filter, options->debug_dirs, &input->collector, err) ||
	    !input_open(input, path, report->operation, err))
		return false;
	if (!pass_run(input, format, detail, profile_out, err))
		return false;
	// Which threads and stacks pass is known only now. The peak and the chart were those of
	// every block, and the others' runs may have crowded out the order.
	bool by_name = filter->threads || filter->processes || filter->match || filter->exclude;
	bool unordered = format->ordered && !profile_out->run_count;
	if (!by_name || (!profile_out->heap_point_count && !unordered))
		return true;
	profile_release(profile_out);
	return pass_run(input, format, detail, profile_out, err);
}

static void losses_notify(const struct report *report, const struct report_format *format)
{
	if (format->factual)
		return;
	const struct profile *profile = report->profile;
	facts_notify(profile, "", report->operation);
	if (report->baseline)
		facts_notify(report->baseline, "in the old trace, ", report->operation);
	if (!profile->events && profile->events_unfiltered)
		operation_notice(report->operation, "no event passes the filters");
	else if (report->options->measure && !profile->totals[report->measure].samples)
		operation_notice(report->operation, "there are no samples for --measure %s",
				 measures[report->measure].name);
}

static bool report_load(const char *path, const struct report_format *format,
			const struct report_options *options, const struct operation *operation,
			struct loaded *loaded, struct profattach_error *err)
{
	static const struct report_options defaults;
	static const struct operation unbounded = { .cancel_fd = -1 };
	options = options ? options : &defaults;
	struct report *report = &loaded->report;
	*report = (struct report){ .path = path,
				   .options = options,
				   .operation = operation ? operation : &unbounded,
				   .profile = &loaded->profile,
				   .baseline = options->baseline ? &loaded->baseline : NULL,
				   .input = &loaded->input };
	if (options->measure && !measure_find(options->measure, &report->measure, err))
		return false;
	if (options->baseline && !format->compares)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "use --diff with top or html",
			    "the %s format cannot show a comparison", format->name);
	if (options->baseline && !profile_read(report, format, options->baseline,
					       &loaded->old_input, &loaded->baseline, err))
		return false;
	input_release(&loaded->old_input);
	if (!profile_read(report, format, path, &loaded->input, &loaded->profile, err))
		return false;
	report->names = collector_names(loaded->input.collector);
	if (!options->measure)
		report->measure = profile_default_measure(
			report->baseline && !loaded->profile.entry_count ? report->baseline
									 : report->profile);
	return !options->function || table_find_function(report, &report->function, err);
}

static bool output_check(const char *path, const struct report_format *format,
			 const struct report_options *options, const struct output *output,
			 struct profattach_error *err)
{
	if (format->binary && isatty(output->outlet.fd))
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "name a file with -o, or redirect it",
			    "the %s format is binary, and would garble the terminal", format->name);
	const char *inputs[] = { path, options ? options->baseline : NULL };
	struct stat in, out;
	if (fstat(output->outlet.fd, &out) < 0 || !S_ISREG(out.st_mode))
		return true;
	for (size_t i = 0; i < COUNT_OF(inputs) && inputs[i]; i++) {
		int failed = strcmp(inputs[i], "-") == 0 ? fstat(STDIN_FILENO, &in)
							 : stat(inputs[i], &in);
		if (!failed && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
			return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "choose another name with -o",
				    "the report would overwrite the trace '%s'", inputs[i]);
	}
	return true;
}

static bool report_write(const struct report *report, const struct report_format *format,
			 struct output *output, struct profattach_error *err)
{
	if (!report->options->json || !format->json)
		return format->write(report, output_begin(output), err);
	SCOPED_JSON json_object *json = NULL;
	if (!format->json(report, &json, err))
		return false;
	(void)fprintf(output_begin(output), "%s\n", json_reply_text(json));
	return true;
}

bool report_render_output(const char *path, const struct report_format *format,
			  const struct report_options *options, const struct operation *operation,
			  struct output *output, json_object **facts_out,
			  struct profattach_error *err)
{
	SCOPED(loaded_release) struct loaded loaded = { 0 };
	if (!output_check(path, format, options, output, err) ||
	    !report_load(path, format, options, operation, &loaded, err) ||
	    !report_write(&loaded.report, format, output, err))
		return false;
	losses_notify(&loaded.report, format);
	if (facts_out)
		*facts_out = facts_json(&loaded.profile);
	return true;
}

bool report_render(const char *path, const struct report_format *format,
		   const struct report_options *options, const struct operation *operation, int fd,
		   struct profattach_error *err)
{
	struct output output = { .begun = true };
	if (!outlet_open(&output.outlet, fd))
		return fail_memory(err);
	bool done = report_render_output(path, format, options, operation, &output, NULL, err) &&
		    (outlet_flush(&output.outlet) ||
		     fail(err, PROFATTACH_FAILED, errno,
			  "check where the report goes, and its free space",
			  "cannot write the report"));
	outlet_close(&output.outlet);
	return done;
}

bool report_render_json(const char *path, const struct report_format *format,
			const struct report_options *options, const struct operation *operation,
			json_object **json_out, struct profattach_error *err)
{
	if (!format->json)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "choose top or summary",
			    "the %s format has no JSON form", format->name);
	SCOPED(loaded_release) struct loaded loaded = { 0 };
	return report_load(path, format, options, operation, &loaded, err) &&
	       format->json(&loaded.report, json_out, err);
}

bool report_replay(const struct report *report, struct sink sink, struct profattach_error *err)
{
	return input_pour(report->input, sink, err);
}

bool report_observe(const struct report *report, const struct profile_observer *observer,
		    struct profattach_error *err)
{
	return input_collect(report->input, observer, err);
}
