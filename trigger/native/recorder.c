// The loop of a native recording: drain, follow the processes, report progress.
#include "trigger/native/recorder.h"

#include "common/clock.h"
#include "trigger/native/roster.h"
#include "trigger/process/checks.h"

#include <poll.h>
#include <sys/sysinfo.h>

#define REVIEW_INTERVAL_NS (50 * NS_PER_MS)
#define FLUSH_INTERVAL_NS (100 * NS_PER_MS)

struct recorder {
	const struct record_options *options;
	struct sink sink;
	uint64_t bytes, start_ns;
	struct plan plan;
	struct trace_writer *writer;
	struct roster roster;
};

static void recorder_release(struct recorder *recorder)
{
	if (recorder->roster.drain)
		drain_destroy(recorder->roster.drain);
	roster_release(&recorder->roster);
	if (recorder->writer)
		trace_writer_destroy(recorder->writer);
	plan_release(&recorder->plan);
}

static bool counted_write(void *context, const void *data, size_t size,
			  struct profattach_error *err)
{
	struct recorder *recorder = context;
	recorder->bytes += size;
	return recorder->sink.write(recorder->sink.context, data, size, err);
}

static bool writer_create(struct recorder *recorder, const struct process *process,
			  struct profattach_error *err)
{
	char pid[16], processors[16], hz[16];
	(void)snprintf(pid, sizeof(pid), "%d", process->pid);
	(void)snprintf(processors, sizeof(processors), "%d", get_nprocs());
	(void)snprintf(hz, sizeof(hz), "%u", recorder->options->sample_hz);
	SCOPED_FREE char *command = process_command(process);
	const struct trace_fact facts[] = {
		{ "ProcessId", pid },
		{ "HardwareThreadCount", processors },
		{ "Command", command ? command : "" },
		{ "Profilers", recorder->options->profilers },
		{ "Recorder", "profattach " VERSION_TEXT },
		{ "RequestedHz", hz },
	};
	recorder->writer =
		trace_writer_create((struct sink){ counted_write, recorder }, clock_now_ns(), facts,
				    COUNT_OF(facts) - !recorder->options->sample_hz);
	return recorder->writer || fail_memory(err);
}

static struct record_progress progress_now(const struct recorder *recorder)
{
	struct drain_totals totals = drain_totals(recorder->roster.drain);
	return (struct record_progress){ clock_now_ns() - recorder->start_ns, totals.events,
					 totals.dropped, recorder->bytes, recorder->roster.joined };
}

static bool flush(struct recorder *recorder, struct profattach_error *err)
{
	if (!recorder->roster.joined)
		return true;
	if (!trace_writer_flush(recorder->writer, err))
		return false;
	struct record_progress progress = progress_now(recorder);
	if (recorder->options->progress)
		recorder->options->progress(recorder->options->context, &progress);
	return true;
}

static uint64_t time_until(uint64_t due_ns, uint64_t now_ns, uint64_t at_most_ns)
{
	uint64_t left_ns = due_ns > now_ns ? due_ns - now_ns : 0;
	return left_ns < at_most_ns ? left_ns : at_most_ns;
}

static bool loop(struct recorder *recorder, struct record_result *result,
		 struct profattach_error *err)
{
	struct roster *roster = &recorder->roster;
	uint64_t duration_ns = recorder->options->duration_ns, review_ns = 0, flush_ns = 0;
	uint64_t end_ns = duration_ns ? recorder->start_ns + duration_ns : UINT64_MAX;
	for (uint64_t now_ns = clock_now_ns(); now_ns < end_ns; now_ns = clock_now_ns()) {
		if (now_ns >= review_ns) {
			roster_review(roster);
			roster_adopt(roster);
			review_ns = clock_now_ns() + REVIEW_INTERVAL_NS;
		}
		uint64_t sleep_ns = drain_pass(roster->drain);
		roster_sweep(roster);
		if (now_ns >= flush_ns && roster->joined) {
			if (!flush(recorder, err))
				return false;
			flush_ns = now_ns + FLUSH_INTERVAL_NS;
		}

		enum {
			CANCEL,
			ROOT,
			GATE
		};
		struct pollfd events[] = { [CANCEL] = { roster->operation->cancel_fd, POLLIN },
					   [ROOT] = { roster->members->process.pidfd, POLLIN },
					   [GATE] = { roster->gate ? roster->gate->fd : -1,
						      POLLIN } };
		struct timespec pause = clock_timespec(time_until(
			end_ns < review_ns ? end_ns : review_ns, clock_now_ns(), sleep_ns));
		(void)ppoll(events, COUNT_OF(events), &pause, NULL);
		if (events[ROOT].revents || events[CANCEL].revents || roster->root_detached) {
			result->ending = events[ROOT].revents	  ? RECORD_TARGET_ENDED
					 : events[CANCEL].revents ? RECORD_STOPPED
								  : RECORD_DETACHED;
			return true;
		}
		if (events[GATE].revents && !roster_admit(roster, err))
			return false;
	}
	result->ending = RECORD_TIME_UP;
	return true;
}

bool fail_unrecorded(const char *program, struct profattach_error *err)
{
	return fail(err, PROFATTACH_UNSUPPORTED, 0, GATE_REMEDY,
		    "nothing was recorded: the agent did not start in '%s'", program);
}

bool recorder_run(const struct process *process, const struct gate *gate,
		  const struct record_options *options, struct sink sink,
		  const struct operation *operation, struct record_result *result_out,
		  struct profattach_error *err)
{
	SCOPED(recorder_release) struct recorder recorder = { options, sink };
	struct roster *roster = &recorder.roster;
	*roster = (struct roster){ .plan = &recorder.plan, .operation = operation, .gate = gate };
	if (!plan_create(options, &recorder.plan, err) || !writer_create(&recorder, process, err) ||
	    !(roster->drain = drain_create(recorder.writer, err)))
		return false;

	// If the process is still there after this, its PID cannot have passed to another.
	bool ran = roster_begin(roster, process->pid, err) &&
		   (gate || !process_has_ended(process) ||
		    process_has_ended(&roster->members->process) || fail_ended(process, err));
	recorder.start_ns = clock_now_ns();
	ran = ran && loop(&recorder, result_out, err);
	uint64_t elapsed_ns = clock_now_ns() - recorder.start_ns;
	roster_end(roster);
	if (!ran && (!gate || roster->members))
		return false;
	if (!roster->joined)
		return fail_unrecorded(process->name, err);
	result_out->totals = progress_now(&recorder);
	result_out->totals.elapsed_ns = elapsed_ns;
	drain_destroy(roster->drain);
	roster->drain = NULL;
	bool finished = trace_writer_finish(recorder.writer, recorder.start_ns + elapsed_ns, err);
	result_out->totals.bytes = recorder.bytes;
	return finished;
}

bool recorder_check(const struct record_options *options, struct profattach_error *err)
{
	SCOPED(plan_release) struct plan plan = { 0 };
	return plan_create(options, &plan, err);
}
