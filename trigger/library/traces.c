// The library's calls that write and read traces.
#include "trigger/library/handle.h"

#include "common/clock.h"
#include "trigger/base/parse.h"
#include "trigger/driver/progress.h"
#include "trigger/driver/recording.h"
#include "trigger/library/call.h"
#include "trigger/record/providers.h"

struct watching {
	struct profattach_target *handle;
	struct call *call;
};

static void on_progress(const struct profattach_progress *progress, void *context)
{
	const struct watching *watching = context;
	if (progress->stage == PROFATTACH_STARTED)
		profattach_resume(watching->handle);
	call_tell(progress, watching->call);
}

static bool options_take(const struct profattach_record_options *given, struct bytes *filters,
			 struct record_options *options, struct profattach_error *err)
{
	if (!call_requires(given->output, "output", err) ||
	    !call_allows(given->flags, PROFATTACH_NO_LOAD | PROFATTACH_CHILDREN, err) ||
	    (given->providers && !providers_parse(given->providers, filters, err)))
		return false;
	if (given->sample_hz > SAMPLE_HZ_MAX || (given->duration_ms | given->last_ms) >> 40)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "ask for less",
			    "sample_hz is over %d, or a time is over 30 years", SAMPLE_HZ_MAX);
	*options = (struct record_options){
		.profilers = given->profilers ? given->profilers
			     : filters->size  ? ""
					      : "cpu",
		.filters = BYTES_ITEMS(struct provider_filter, filters),
		.filter_count = BYTES_COUNT(struct provider_filter, filters),
		.duration_ns = given->duration_ms * NS_PER_MS,
		.sample_hz = (uint32_t)given->sample_hz,
		.heap_sample_bytes = given->heap_sample_bytes,
		.buffer_bytes = given->buffer_bytes,
		.children = given->flags & PROFATTACH_CHILDREN,
		.no_load = given->flags & PROFATTACH_NO_LOAD,
	};
	return true;
}

bool profattach_record(struct profattach_target *handle,
		       const struct profattach_record_options *options,
		       const struct profattach_control *control, struct profattach_error *err)
{
	GUARD_PIPES;
	struct call call;
	struct profattach_record_options given;
	SCOPED_BYTES struct bytes filters = { 0 };
	struct recording recording = { .on_progress = on_progress,
				       .context = &(struct watching){ handle, &call } };
	bool done = call_begin(&call, control, err) && SIZED_TAKE(given, options, err) &&
		    options_take(&given, &filters, &recording.options, err) &&
		    destination_open(&recording.destination, given.output, NULL,
				     given.last_ms * NS_PER_MS, err);
	if (done && atomic_exchange(&handle->awaits_recording, false))
		recording.launch = &handle->launch;
	else
		recording.target = &handle->target;
	done = done && recording_run(&recording, &call.operation, err);
	destination_release(&recording.destination);
	return done;
}

bool profattach_report(const struct profattach_report_options *options,
		       const struct profattach_control *control, struct profattach_error *err)
{
	GUARD_PIPES;
	struct call call;
	struct profattach_report_options given;
	if (!call_begin(&call, control, err) || !SIZED_TAKE(given, options, err) ||
	    !call_requires(given.trace, "trace", err) ||
	    !call_requires(given.output, "output", err))
		return false;
	struct report_options how = {
		.filter = { .threads = given.threads,
			    .processes = given.processes,
			    .from_ns = given.from_ns,
			    .to_ns = given.to_ns,
			    .match = given.match,
			    .exclude = given.exclude },
		.debug_dirs = given.debug_dirs,
		.measure = given.measure,
		.baseline = given.baseline,
		.json = given.json,
	};
	const struct report_format *format;
	SCOPED(output_release) struct output output = { 0 };
	return (!given.activity ||
		parse_guid("activity", given.activity, &how.filter.activity, err)) &&
	       report_format_choose(given.format, given.output, &format, err) &&
	       output_open(&output, given.output, err) &&
	       report_render_output(given.trace, format, &how, &call.operation, &output, NULL,
				    err) &&
	       output_finish(&output, err);
}
