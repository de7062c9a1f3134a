// Creates, resets and rewinds a collector.
#include "trigger/profile/state.h"
#include "trigger/symbols/names.h"

#define LIVE_NAME "the recording"

static bool collector_prepare(struct collector *collector, const char *const *debug_dirs,
			      struct profattach_error *err)
{
	struct profile_filter *filter = &collector->filter;
	filter->to_ns = filter->to_ns ? filter->to_ns : UINT64_MAX;
	if (filter->to_ns <= filter->from_ns)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0,
			    "count both --from and --to from the start of the trace",
			    "the time range ends before it begins");
	collector->by_activity = !guid_is_zero(&filter->activity);
	collector->keys = collector->names = names_create();
	if (!collector->names)
		return fail_memory(err);
	for (; debug_dirs && *debug_dirs; debug_dirs++)
		if (!names_add_debug_dir(collector->names, *debug_dirs, err))
			return false;
	return pattern_compile("--match", filter->match, &collector->match, err) &&
	       pattern_compile("--exclude", filter->exclude, &collector->exclude, err) &&
	       collector_begin(collector, LIVE_NAME, NULL, err);
}

bool collector_create(const struct profile_filter *filter, const char *const *debug_dirs,
		      struct collector **collector_out, struct profattach_error *err)
{
	struct collector *collector = calloc(1, sizeof(*collector));
	if (!collector)
		return fail_memory(err);
	if (filter)
		collector->filter = *filter;
	if (!collector_prepare(collector, debug_dirs, err)) {
		collector_destroy(collector);
		return false;
	}
	*collector_out = collector;
	return true;
}

static void pass_release(struct collector *collector)
{
	if (collector->keys && collector->keys != collector->names)
		names_destroy(collector->keys);
	collector->keys = collector->names;
	if (collector->reader)
		trace_reader_destroy(collector->reader);
	collector->reader = NULL;
	collector->kinds.size = collector->threads.size = collector->runs.size = 0;
	heap_release(&collector->heap);
}

void collector_destroy(struct collector *collector)
{
	if (!collector)
		return;
	pass_release(collector);
	if (collector->names)
		names_destroy(collector->names);
	pattern_release(&collector->match);
	pattern_release(&collector->exclude);
	ARRAYS_RELEASE(&collector->kinds, &collector->threads, &collector->tallies,
		       &collector->command, &collector->runs, &collector->scratch);
	struct intern *tables[] = { &collector->tally_keys, &collector->stacks, &collector->waits,
				    &collector->notes };
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		intern_release(tables[i]);
	free(collector);
}

static void tallies_zero(struct collector *collector)
{
	FOR_EACH (struct tally, tally, &collector->tallies)
		tally->events = tally->value = 0;
}

bool collector_begin(struct collector *collector, const char *name,
		     const struct profile_observer *observer, struct profattach_error *err)
{
	pass_release(collector);
	tallies_zero(collector);
	collector->observer = observer ? *observer : (struct profile_observer){ 0 };
	collector->again = collector->finished;
	collector->counts_all = !observer && !collector->by_activity &&
				!collector->filter.from_ns && collector->filter.to_ns == UINT64_MAX;
	if (collector->again)
		collector->keys = names_create();
	collector->reader = trace_reader_create(name, collector_consumer(collector));
	if (!collector->keys || !collector->reader)
		return fail_memory(err);
	collector->info = trace_reader_info(collector->reader);
	return true;
}

bool collector_finish(struct collector *collector, struct profattach_error *err)
{
	collector->finished = true;
	return trace_reader_finish(collector->reader, err);
}

void collector_keep_runs(struct collector *collector)
{
	collector->keeps_runs = true;
}

struct sink collector_sink(struct collector *collector)
{
	return trace_reader_sink(collector->reader);
}

struct names *collector_names(const struct collector *collector)
{
	return collector->names;
}

void collector_reset(struct collector *collector)
{
	const struct trace_info *info = collector->info;
	collector->resets++;
	collector->reset_ns = info->end_ns - info->start_ns;
	collector->reset_events = info->events;
	collector->reset_dropped = info->dropped;
	collector->runs.size = 0;
	FOR_EACH (struct known_thread, thread, &collector->threads)
		*thread = (struct known_thread){ .thread = thread->thread };
	tallies_zero(collector);
	heap_reset(&collector->heap);
	if (collector->heap.block_count)
		return;
	// Nothing points at a tally, so a long session need not keep every stack that it ever saw.
	collector->tallies.size = collector->heap.shares.size = 0;
	intern_clear(&collector->tally_keys);
	intern_clear(&collector->stacks);
	memset(collector->recent_tallies, 0, sizeof(collector->recent_tallies));
}

bool collector_next_trace(struct collector *collector, struct profattach_error *err)
{
	if (!trace_reader_finish(collector->reader, err) ||
	    !collector_begin(collector, LIVE_NAME, NULL, err))
		return false;
	names_next_trace(collector->names);
	collector_reset(collector);
	return true;
}
