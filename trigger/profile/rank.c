// The measures, and what is worked out from a finished profile.
#include "trigger/profile/profile.h"

const struct measure_info measures[MEASURE_COUNT] = {
	[MEASURE_CPU] = { "cpu", "CPU time", UNIT_NANOSECONDS, MEASURE_CPU },
	[MEASURE_THREAD_TIME] = { "thread-time", "Thread time", UNIT_NANOSECONDS,
				  MEASURE_THREAD_TIME },
	[MEASURE_WALL] = { "wall", "Wall time", UNIT_NANOSECONDS, MEASURE_WALL },
	[MEASURE_RUNNING] = { "running", "Running time", UNIT_NANOSECONDS, MEASURE_WALL },
	[MEASURE_WAITING] = { "waiting", "Waiting time", UNIT_NANOSECONDS, MEASURE_WALL },
	[MEASURE_ALLOCATED] = { "allocated", "Allocated bytes", UNIT_BYTES, MEASURE_ALLOCATED },
	[MEASURE_ALLOCATIONS] = { "allocations", "Allocations", UNIT_COUNT, MEASURE_ALLOCATED },
	[MEASURE_LIVE] = { "live", "Still-live bytes", UNIT_BYTES, MEASURE_ALLOCATED },
	[MEASURE_PEAK] = { "peak", "Live bytes at the peak", UNIT_BYTES, MEASURE_ALLOCATED },
	[MEASURE_EVENTS] = { "events", "Events with stacks", UNIT_COUNT, MEASURE_EVENTS },
};

enum measure profile_default_measure(const struct profile *profile)
{
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
		if (profile->totals[measure].value)
			return measure;
	return MEASURE_CPU;
}

static int rank_compare(const void *one, const void *other, void *context)
{
	const struct profile_rank *a = one, *b = other;
	const struct profile_frame *frames = context;
	if (a->self != b->self)
		return a->self < b->self ? 1 : -1;
	if (a->total != b->total)
		return a->total < b->total ? 1 : -1;
	int order = strcmp(frames[a->frame].function, frames[b->frame].function);
	return order ? order : a->frame < b->frame ? -1 : 1;
}

bool profile_rank(const struct profile *profile, enum measure measure, struct bytes *ranks_out,
		  struct profattach_error *err)
{
	ranks_out->size = 0;
	struct profile_rank *ranks = bytes_extend(ranks_out, profile->frame_count * sizeof(*ranks));
	if (!ranks)
		return fail_memory(err);
	// Until the end, `frame` holds the last entry that counted toward the total, plus one.
	for (uint32_t i = 0; i < profile->entry_count; i++) {
		uint64_t value = profile->entries[i].values[measure];
		if (!value)
			continue;
		const struct profile_stack *stack = &profile->stacks[profile->entries[i].stack];
		ranks[stack->frames[stack->depth - 1]].self += value;
		for (uint32_t level = 0; level < stack->depth; level++) {
			struct profile_rank *rank = &ranks[stack->frames[level]];
			uint32_t height = stack->depth - 1 - level;
			if (!rank->total || height < rank->height)
				rank->height = height;
			rank->total += rank->frame == i + 1 ? 0 : value;
			rank->frame = i + 1;
		}
	}
	size_t count = 0;
	for (uint32_t frame = 0; frame < profile->frame_count; frame++)
		if (ranks[frame].total)
			ranks[count++] =
				(struct profile_rank){ frame, ranks[frame].self, ranks[frame].total,
						       ranks[frame].height };
	ranks_out->size = count * sizeof(*ranks);
	qsort_r(ranks, count, sizeof(*ranks), rank_compare, (void *)profile->frames);
	return true;
}

static void frame_key(const struct profile_frame *frame, struct bytes *key)
{
	key->size = 0;
	bytes_append(key, frame->function, strlen(frame->function) + 1);
	bytes_append(key, frame->module, strlen(frame->module) + 1);
	bytes_append(key, frame->file, strlen(frame->file) + 1);
	bytes_append(key, &frame->line, sizeof(frame->line));
}

bool profile_pair_frames(const struct profile *profile, const struct profile *other,
			 struct bytes *numbers_out, struct profattach_error *err)
{
	SCOPED(intern_release) struct intern keys = { 0 };
	SCOPED_BYTES struct bytes key = { 0 }, frames = { 0 };
	for (uint32_t i = 0; i < profile->frame_count; i++) {
		frame_key(&profile->frames[i], &key);
		uint32_t number = intern_add(&keys, key.data, key.size);
		if (number == BYTES_COUNT(uint32_t, &frames))
			BYTES_APPEND(&frames, uint32_t, i);
		if (number == INTERN_NONE || frames.failed)
			return fail_memory(err);
	}
	numbers_out->size = 0;
	for (size_t i = 0; i < other->frame_count; i++) {
		frame_key(&other->frames[i], &key);
		uint32_t number = intern_find(&keys, key.data, key.size);
		BYTES_APPEND(numbers_out, uint32_t,
			     number < BYTES_COUNT(uint32_t, &frames)
				     ? BYTES_ITEMS(uint32_t, &frames)[number]
				     : INTERN_NONE);
	}
	return !(key.failed || numbers_out->failed) || fail_memory(err);
}
