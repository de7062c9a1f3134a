// Runs a back end's recording into a destination, and tells of its stages.
#include "trigger/driver/recording.h"

_Static_assert((int)RECORD_TARGET_ENDED == (int)PROFATTACH_TARGET_ENDED,
	       "the endings are the same");

static void tell(struct recording *recording, enum profattach_stage stage,
		 const struct record_progress *totals)
{
	struct profattach_progress *progress = &recording->progress;
	progress->stage = stage;
	progress->processes = totals->processes;
	progress->elapsed_ns = totals->elapsed_ns;
	progress->bytes = totals->bytes;
	progress->events = totals->events;
	progress->dropped = totals->dropped;
	recording->on_progress(progress, recording->context);
}

static void on_progress(void *context, const struct record_progress *totals)
{
	struct recording *recording = context;
	bool started = recording->progress.stage >= PROFATTACH_STARTED;
	tell(recording, started ? PROFATTACH_PROGRESS : PROFATTACH_STARTED, totals);
}

bool recording_run(struct recording *recording, const struct operation *operation,
		   struct profattach_error *err)
{
	const struct target *target = recording->target;
	struct record_options *options = &recording->options;
	options->progress = on_progress;
	options->context = recording;
	recording->progress = (struct profattach_progress){
		.size = sizeof(recording->progress),
		.pid = target ? target->process.pid : recording->launch->pid,
	};
	struct sink sink = destination_sink(&recording->destination);
	struct record_result result = { 0 };
	if (target ? !target->backend->record(target, options, sink, operation, &result, err)
		   : !launch_record(recording->launch, options, sink, operation, &result, err))
		return false;
	// A short one can end before its first report.
	if (recording->progress.stage < PROFATTACH_STARTED)
		tell(recording, PROFATTACH_STARTED, &result.totals);

	struct operation cleanup = operation_for_cleanup(operation);
	if (!destination_finish(&recording->destination, &cleanup, err))
		return false;
	recording->progress.ending = result.ending;
	recording->progress.text = recording->destination.output.path;
	tell(recording, PROFATTACH_FINISHED, &result.totals);
	return true;
}
