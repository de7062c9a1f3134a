// Parses the options that say what to record.
#include "trigger/cli/record_options.h"

#include "trigger/record/providers.h"

void record_lists_release(struct record_lists *lists)
{
	bytes_release(&lists->profilers);
	bytes_release(&lists->filters);
}

bool cli_amount(const struct invocation *invocation, const char *option,
		__typeof__(parse_size) parse, uint64_t *value_out, struct profattach_error *err)
{
	char spelt[32];
	(void)snprintf(spelt, sizeof(spelt), "--%s", option);
	const char *text = cli_option(invocation, option);
	return !text ||
	       (parse(spelt, text, value_out, err) &&
		(*value_out || fail(err, PROFATTACH_BAD_ARGUMENT, 0,
				    "give more, or leave the option out", "%s is zero", spelt)));
}

bool record_options_parse(const struct invocation *invocation, struct record_options *options,
			  struct record_lists *lists, struct profattach_error *err)
{
	const char *text;
	for (size_t i = 0; (text = cli_option_at(invocation, "providers", i)); i++)
		if (!providers_parse(text, &lists->filters, err))
			return false;
	for (size_t i = 0; (text = cli_option_at(invocation, "profilers", i)); i++) {
		bytes_append(&lists->profilers, ",", i > 0);
		bytes_append(&lists->profilers, text, strlen(text));
	}
	if (!bytes_extend(&lists->profilers, 1) || lists->profilers.failed)
		return fail_memory(err);
	options->filters = BYTES_ITEMS(struct provider_filter, &lists->filters);
	options->filter_count = BYTES_COUNT(struct provider_filter, &lists->filters);
	options->profilers = cli_option(invocation, "profilers") || options->filter_count
				     ? (char *)lists->profilers.data
				     : "cpu";
	options->no_load = cli_option(invocation, "no-load");
	options->children = cli_option(invocation, "children") ||
			    (invocation->program && !cli_option(invocation, "no-children"));

	uint64_t hz = 0;
	text = cli_option(invocation, "frequency");
	if (text && !parse_count("--frequency", text, 1, SAMPLE_HZ_MAX, &hz, err))
		return false;
	options->sample_hz = (uint32_t)hz;
	if (cli_option(invocation, "heap-sample") && !strcasestr(options->profilers, "heap"))
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "add -e heap",
			    "--heap-sample is for the heap profiler");
	return cli_amount(invocation, "duration", parse_duration, &options->duration_ns, err) &&
	       cli_amount(invocation, "heap-sample", parse_size, &options->heap_sample_bytes,
			  err) &&
	       cli_amount(invocation, "buffer-size", parse_size, &options->buffer_bytes, err);
}
