// Makes a profile from a collector's tallies: names them, filters them and merges those alike.
#include "common/clock.h"
#include "trigger/profile/naming.h"
#include "trigger/symbols/names.h"

struct thread_verdict {
	bool judged, kept;
	uint32_t number; // Plus one; 0 while the profile does not list it.
};

struct builder {
	struct naming naming;
	struct collector *collector;
	struct profile_storage *storage;
	struct profile profile;
	struct intern entry_keys;
	struct thread_verdict *verdicts; // For each of the reader's threads.
	uint64_t *kind_counts;		 // For each of its kinds of event.
	uint64_t unsampled_samples;
};

static void builder_release(struct builder *builder)
{
	naming_release(&builder->naming);
	intern_release(&builder->entry_keys);
	free(builder->verdicts);
	free(builder->kind_counts);
	profile_release(&builder->profile);
}

static struct profile_thread thread_describe(const struct collector *collector, uint32_t key)
{
	const struct trace_thread *thread =
		BYTES_ITEMS(struct known_thread, &collector->threads)[key].thread;
	return (struct profile_thread){ thread->pid, thread->tid, thread->name,
					names_process(collector->names, thread->pid) };
}

static bool thread_is_kept(struct builder *builder, uint32_t key)
{
	struct thread_verdict *verdict = &builder->verdicts[key];
	if (!verdict->judged) {
		const struct profile_filter *filter = &builder->collector->filter;
		struct profile_thread thread = thread_describe(builder->collector, key);
		verdict->judged = true;
		verdict->kept = list_has(filter->threads, thread.tid, thread.name) &&
				list_has(filter->processes, thread.pid, thread.process);
	}
	return verdict->kept;
}

static uint32_t thread_number(struct builder *builder, uint32_t key)
{
	struct thread_verdict *verdict = &builder->verdicts[key];
	if (!verdict->number) {
		struct profile_thread thread = thread_describe(builder->collector, key);
		thread.name = naming_text(&builder->naming, thread.name);
		thread.process = naming_text(&builder->naming, thread.process);
		bytes_append(&builder->storage->threads, &thread, sizeof(thread));
		verdict->number = (uint32_t)++builder->profile.thread_count;
	}
	return verdict->number - 1;
}

// False when all of its values are zero.
static bool tally_measure(const struct collector *collector, const struct tally *tally,
			  uint64_t values[MEASURE_COUNT])
{
	enum measure kind = role_measure(tally->role);
	if (kind == MEASURE_COUNT || (kind == MEASURE_EVENTS && tally->key.stack == INTERN_NONE))
		return false;
	values[kind] = kind == MEASURE_EVENTS ? tally->events : tally->value;
	if (kind == MEASURE_WALL)
		values[tally->key.wait == INTERN_NONE ? MEASURE_RUNNING : MEASURE_WAITING] =
			tally->value;
	if (kind == MEASURE_ALLOCATED)
		heap_measure(&collector->heap,
			     (uint32_t)(tally - BYTES_ITEMS(struct tally, &collector->tallies)),
			     values);
	return values[kind] || values[MEASURE_ALLOCATIONS] || values[MEASURE_LIVE] ||
	       values[MEASURE_PEAK];
}

static void totals_add(struct builder *builder, const struct tally *tally,
		       const uint64_t values[MEASURE_COUNT], unsigned flags)
{
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
		if (measures[measure].kind != role_measure(tally->role))
			continue;
		struct profile_total *total = &builder->profile.totals[measure];
		total->samples += tally->events;
		total->value += values[measure];
		total->cut += flags & STACK_CUT ? values[measure] : 0;
		total->unsampled += flags & STACK_UNSAMPLED ? values[measure] : 0;
	}
	if (tally->role == ROLE_CPU && flags & STACK_UNSAMPLED)
		builder->unsampled_samples += tally->events;
}

static bool entry_add(struct builder *builder, struct tally *tally,
		      const uint64_t values[MEASURE_COUNT])
{
	struct bytes *entries = &builder->storage->entries;
	uint32_t key[] = { tally->thread, tally->stack };
	tally->entry = intern_add(&builder->entry_keys, key, sizeof(key));
	if (tally->entry == BYTES_COUNT(struct profile_entry, entries))
		BYTES_APPEND(entries, struct profile_entry, tally->thread, tally->stack);
	if (tally->entry >= BYTES_COUNT(struct profile_entry, entries))
		return false;
	struct profile_entry *entry = &BYTES_ITEMS(struct profile_entry, entries)[tally->entry];
	entry->samples += tally->events;
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
		entry->values[measure] += values[measure];
	return true;
}

static bool tally_add(struct builder *builder, struct tally *tally)
{
	const struct collector *collector = builder->collector;
	uint64_t values[MEASURE_COUNT] = { 0 };
	bool has_values = tally_measure(collector, tally, values);
	tally->kept = false;
	tally->stack = tally->entry = INTERN_NONE;
	if ((!has_values && !tally->events) || !thread_is_kept(builder, tally->key.thread))
		return true;
	unsigned flags = naming_stack(&builder->naming, tally);
	if (builder->naming.failed)
		return false;
	if (flags & STACK_EXCLUDED || (collector->filter.match && !(flags & STACK_MATCHED)))
		return true;

	tally->kept = true;
	tally->thread = thread_number(builder, tally->key.thread);
	builder->kind_counts[tally->key.kind] += tally->events;
	builder->profile.events += tally->events;
	const struct bytes *stack = &builder->naming.stack;
	if (!stack->size)
		return true;
	totals_add(builder, tally, values, flags);
	tally->stack = intern_add(&builder->storage->stack_keys, stack->data, stack->size);
	return tally->stack != INTERN_NONE && (!has_values || entry_add(builder, tally, values));
}

static int count_compare(const void *one, const void *other)
{
	const struct profile_event_count *a = one, *b = other;
	if (a->count != b->count)
		return a->count < b->count ? 1 : -1;
	int order = strcmp(a->provider, b->provider);
	return order		? order
	       : a->id != b->id ? (a->id < b->id ? -1 : 1)
				: strcmp(a->event, b->event);
}

// Versions of one event are counted together.
static void counts_add(struct builder *builder)
{
	struct bytes *counts = &builder->storage->event_counts;
	const struct bytes *kinds = &builder->collector->kinds;
	SCOPED(intern_release) struct intern known = { 0 };
	for (size_t i = 0; i < BYTES_COUNT(struct known_kind, kinds); i++) {
		if (!builder->kind_counts[i])
			continue;
		const struct trace_metadata *metadata =
			BYTES_ITEMS(struct known_kind, kinds)[i].metadata;
		struct profile_event_count kind = {
			naming_text(&builder->naming, metadata->provider),
			naming_text(&builder->naming, metadata->name), metadata->id
		};
		uint32_t number = intern_add(&known, &kind, sizeof(kind));
		if (number == BYTES_COUNT(struct profile_event_count, counts))
			bytes_append(counts, &kind, sizeof(kind));
		if (number < BYTES_COUNT(struct profile_event_count, counts))
			BYTES_ITEMS(struct profile_event_count, counts)
		[number].count += builder->kind_counts[i];
		else counts->failed = true;
	}
	if (counts->size)
		qsort(counts->data, BYTES_COUNT(struct profile_event_count, counts),
		      sizeof(struct profile_event_count), count_compare);
}

static void facts_add(struct builder *builder)
{
	struct collector *collector = builder->collector;
	struct profile *profile = &builder->profile;
	struct naming *naming = &builder->naming;
	const struct trace_info *info = collector->info;
	for (size_t i = 0; i < info->fact_count; i++)
		BYTES_APPEND(&builder->storage->facts, struct profile_fact,
			     naming_text(naming, info->facts[i].key),
			     naming_text(naming, info->facts[i].value));
	for (uint32_t i = 0; i < collector->notes.count; i++)
		BYTES_APPEND(&builder->storage->notes, const char *,
			     naming_text(naming, intern_key(&collector->notes, i, NULL)));
	const char *command = trace_info_fact(info, "Command");
	profile->command =
		naming_text(naming, command		      ? command
				    : collector->command.size ? (char *)collector->command.data
							      : "");

	const struct profile_filter *filter = &collector->filter;
	uint64_t from_ns =
		filter->from_ns > collector->reset_ns ? filter->from_ns : collector->reset_ns;
	uint64_t to_ns = info->end_ns - info->start_ns;
	to_ns = to_ns < filter->to_ns ? to_ns : filter->to_ns;
	profile->duration_ns = to_ns > from_ns ? to_ns - from_ns : 0;
	heap_chart(&collector->heap, from_ns, to_ns, &builder->storage->heap_points);
	profile->started_unix_ns = info->start_utc_ns > 0 ? (uint64_t)info->start_utc_ns : 0;
	profile->events_unfiltered = info->events - collector->reset_events;
	profile->dropped = info->dropped - collector->reset_dropped;
	profile->complete = info->complete;

	const struct profile_total *total =
		&profile->totals[profile->totals[MEASURE_CPU].samples ? MEASURE_CPU
								      : MEASURE_THREAD_TIME];
	if (total->value > total->unsampled)
		profile->rate_hz = (double)(total->samples - builder->unsampled_samples) *
				   NS_PER_S / (double)(total->value - total->unsampled);
}

static void stacks_and_runs_add(struct builder *builder)
{
	struct profile_storage *storage = builder->storage;
	for (uint32_t i = 0; i < storage->stack_keys.count; i++) {
		size_t size;
		const uint32_t *frames = intern_key(&storage->stack_keys, i, &size);
		BYTES_APPEND(&storage->stacks, struct profile_stack, frames,
			     (uint32_t)(size / sizeof(*frames)));
	}
	const struct tally *tallies = BYTES_ITEMS(struct tally, &builder->collector->tallies);
	FOR_EACH (const struct profile_run, run, &builder->collector->runs)
		if (tallies[run->entry].entry != INTERN_NONE)
			BYTES_APPEND(&storage->runs, struct profile_run, tallies[run->entry].entry,
				     run->kind, run->value);
}

// Points the profile at one of the storage's arrays. False when part of the array was lost.
#define PUBLISH(profile, array, count)                                                             \
	((profile)->array = (void *)(profile)->storage->array.data,                                \
	 (profile)->count = (profile)->storage->array.size / sizeof(*(profile)->array),            \
	 !(profile)->storage->array.failed)

static bool builder_run(struct builder *builder)
{
	(void)naming_mapping(&builder->naming, (struct profile_mapping){ "", "" });
	FOR_EACH (struct tally, tally, &builder->collector->tallies)
		if (!tally_add(builder, tally))
			return false;
	counts_add(builder);
	facts_add(builder);
	stacks_and_runs_add(builder);
	struct profile *profile = &builder->profile;
	return !builder->naming.failed && PUBLISH(profile, entries, entry_count) &&
	       PUBLISH(profile, stacks, stack_count) && PUBLISH(profile, frames, frame_count) &&
	       PUBLISH(profile, mappings, mapping_count) &&
	       PUBLISH(profile, threads, thread_count) && PUBLISH(profile, facts, fact_count) &&
	       PUBLISH(profile, notes, note_count) &&
	       PUBLISH(profile, event_counts, event_kind_count) &&
	       PUBLISH(profile, heap_points, heap_point_count) && PUBLISH(profile, runs, run_count);
}

bool collector_profile(struct collector *collector, enum profile_detail detail,
		       struct profile *profile_out, struct profattach_error *err)
{
	struct profile_storage *storage = calloc(1, sizeof(*storage));
	SCOPED(builder_release)
	struct builder builder = {
		.naming = { collector, storage, detail },
		.collector = collector,
		.storage = storage,
		.profile.storage = storage,
		.verdicts = calloc(BYTES_COUNT(struct known_thread, &collector->threads) + 1,
				   sizeof(*builder.verdicts)),
		.kind_counts = calloc(BYTES_COUNT(struct known_kind, &collector->kinds) + 1,
				      sizeof(*builder.kind_counts)),
	};
	if (!storage || !builder.verdicts || !builder.kind_counts || !builder_run(&builder))
		return fail_memory(err);
	*profile_out = builder.profile;
	builder.profile.storage = NULL;
	return true;
}

void profile_release(struct profile *profile)
{
	struct profile_storage *storage = profile->storage;
	*profile = (struct profile){ 0 };
	if (!storage)
		return;
	FOR_EACH (char *, text, &storage->texts)
		free(*text);
	intern_release(&storage->stack_keys);
	ARRAYS_RELEASE(&storage->texts, &storage->entries, &storage->stacks, &storage->frames,
		       &storage->mappings, &storage->threads, &storage->facts, &storage->notes,
		       &storage->event_counts, &storage->heap_points, &storage->runs);
	free(storage);
}
