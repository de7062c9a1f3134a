// profattach report: shows a trace, or exports it for another viewer.
#include "trigger/report/report.h"
#include "trigger/base/parse.h"
#include "trigger/cli/commands.h"

// The values of an option that was given several times, with `separator` between them.
static const char *option_joined(const struct invocation *invocation, const char *name,
				 char separator, struct bytes *joined)
{
	const char *value;
	for (size_t i = 0; (value = cli_option_at(invocation, name, i)); i++) {
		if (joined->size)
			joined->data[joined->size - 1] = (uint8_t)separator;
		bytes_append(joined, value, strlen(value) + 1);
	}
	return (const char *)joined->data;
}

struct request {
	struct report_options options;
	struct bytes threads, processes, debug_dirs;
	const struct report_format *format;
	const char *trace, *output;
};

static void request_release(struct request *request)
{
	bytes_release(&request->threads);
	bytes_release(&request->processes);
	bytes_release(&request->debug_dirs);
}

static bool filter_parse(const struct invocation *invocation, struct request *request,
			 struct profattach_error *err)
{
	struct profile_filter *filter = &request->options.filter;
	filter->threads = option_joined(invocation, "thread", ',', &request->threads);
	filter->processes = option_joined(invocation, "process", ',', &request->processes);
	if (request->threads.failed || request->processes.failed)
		return fail_memory(err);
	filter->match = cli_option(invocation, "match");
	filter->exclude = cli_option(invocation, "exclude");
	if (cli_option_at(invocation, "match", 1) || cli_option_at(invocation, "exclude", 1))
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "join the patterns with |",
			    "--match and --exclude each take one pattern");

	const char *from = cli_option(invocation, "from"), *to = cli_option(invocation, "to");
	if ((from && !parse_duration("--from", from, &filter->from_ns, err)) ||
	    (to && !parse_duration("--to", to, &filter->to_ns, err)))
		return false;
	if (to && !filter->to_ns)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "leave --to out to go on to the end",
			    "--to %s leaves no time to report on", to);
	const char *activity = cli_option(invocation, "activity");
	if (activity &&
	    (!guid_parse(activity, &filter->activity) || guid_is_zero(&filter->activity)))
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0,
			    "copy an \"activity\" from the output of --format jsonl",
			    "--activity '%s' is not the GUID of an activity", activity);
	return true;
}

static bool request_parse(const struct invocation *invocation, struct request *request,
			  struct profattach_error *err)
{
	struct report_options *options = &request->options;
	const char *output = cli_option(invocation, "output"), *folder;
	request->trace = invocation->operands[0];
	request->output = output ? output : "-";
	options->measure = cli_option(invocation, "measure");
	options->baseline = cli_option(invocation, "diff");
	options->function = cli_option(invocation, "function");
	options->by_total = cli_option(invocation, "by-total") != NULL;
	options->lines = cli_option(invocation, "lines") != NULL;
	options->roots = cli_option(invocation, "roots") != NULL;
	for (size_t i = 0; (folder = cli_option_at(invocation, "debug-dir", i)); i++)
		BYTES_APPEND(&request->debug_dirs, const char *, folder);
	if (!bytes_extend(&request->debug_dirs, sizeof(folder)) || request->debug_dirs.failed)
		return fail_memory(err);
	options->debug_dirs = BYTES_ITEMS(const char *, &request->debug_dirs);

	const char *limit = cli_option(invocation, "limit");
	if (limit && !parse_count("--limit", limit, 0, UINT32_MAX, &options->limit, err))
		return false;
	if (limit && !options->limit)
		options->limit = UINT64_MAX;
	if (!filter_parse(invocation, request, err) ||
	    !report_format_choose(cli_option(invocation, "format"), request->output,
				  &request->format, err))
		return false;
	if (options->function && request->format != report_formats[0])
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0,
			    "--match keeps the stacks that pass through a function, in any format",
			    "--function is for the top format, not %s", request->format->name);
	return true;
}

static bool report_run(struct invocation *invocation, struct profattach_error *err)
{
	SCOPED(request_release) struct request request = { 0 };
	SCOPED(output_release) struct output output = { 0 };
	if (!request_parse(invocation, &request, err) || !output_open(&output, request.output, err))
		return false;
	bool to_file = strcmp(request.output, "-") != 0;
	SCOPED_JSON json_object *reply = NULL;
	// A .txt file stays text, unless --format asks for the JSON form too.
	request.options.json = invocation->json && (!to_file || cli_option(invocation, "format"));
	if (!report_render_output(request.trace, request.format, &request.options,
				  &invocation->operation, &output, &reply, err) ||
	    !output_finish(&output, err))
		return false;
	if (to_file && invocation->json) {
		json_set_text(reply, "output", request.output);
		json_set_text(reply, "format", request.format->name);
		cli_print_json(json_object_get(reply));
	} else if (to_file) {
		operation_notice(&invocation->operation, "wrote %s (%s)", request.output,
				 request.format->name);
	}
	return true;
}

static const struct command_option report_options[] = {
	{ "format", 'f', "top|summary|folded|html|speedscope|pprof|chrome|jsonl|nettrace4",
	  "The default is top, or goes by -o's extension" },
	{ "output", 'o', "FILE", "Where to write; - is standard output" },
	{ "measure", 'm',
	  "cpu|thread-time|wall|running|waiting|allocated|allocations|live|peak|events",
	  "The default is the first that the trace has" },
	{ "function", 0, "NAME", "top: show its callers and callees" },
	{ "limit", 'n', "ROWS", "top: rows in a table (default 20; 0 for all)" },
	{ "by-total", 0, NULL, "top: rank by total, not by self" },
	{ "lines", 0, NULL, "Tell the lines of a function apart" },
	{ "roots", 0, NULL, "folded: begin stacks with process and thread" },
	{ "diff", 0, "FILE", "top, html: compare with this older trace" },
	{ "thread", 't', "LIST", "Only these threads, by id or name (* allowed)" },
	{ "process", 'p', "LIST", "Only these processes, by id or name" },
	{ "from", 0, "TIME", "Begin this long after the trace's start" },
	{ "to", 0, "TIME", "End this long after the trace's start" },
	{ "activity", 0, "GUID", "Only the events and samples of this activity" },
	{ "match", 0, "REGEX", "Only stacks with a function like this" },
	{ "exclude", 0, "REGEX", "No stacks with a function like this" },
	{ "debug-dir", 0, "DIR", "Look here for files that name stripped code" },
	{ 0 },
};

const struct command command_report = {
	.name = "report",
	.operands = "FILE",
	.summary = "Show a trace, or export it for another viewer",
	.details = "FILE is a trace from 'profattach record' or from .NET; - is standard input.\n"
		   "Self is what a function used itself, and total includes what it called.\n"
		   "Dropped events and a trace that was cut short are always pointed out.",
	.examples = "profattach report app.nettrace\n"
		    "profattach report app.nettrace --function malloc\n"
		    "profattach report app.nettrace -o flame.html\n"
		    "profattach report app.nettrace --thread 'worker*' --from 2s --to 5s\n"
		    "profattach report app.nettrace --measure live --format folded\n"
		    "profattach report after.nettrace --diff before.nettrace",
	.operands_min = 1,
	.operands_max = 1,
	.options = report_options,
	.run = report_run,
};
