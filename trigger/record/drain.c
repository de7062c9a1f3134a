// The passes of a drain over its sources, and how long to rest between them.
#include "trigger/record/drain.h"
#include "common/clock.h"
#include "trigger/record/drain_merge.h"

// One thread can write about 2 GB a second.
#define REST_QUIET_NS (10 * NS_PER_MS)
#define REST_BUSY_NS NS_PER_MS

enum {
	// The shares of a source's chunks that one pass finds in use.
	BUSY_SHARE = 64,
	PRESSED_SHARE = 8,
	// So many sources have all their memory from the start. Later ones, such as the children of
	// a build, start small and grow under load: clearing it all would hold up each one's start.
	EAGER_SOURCES = 4,
};

struct drain {
	struct symbolizer *symbolizer;
	struct shared_memory lease;
	struct drain_source *sources;
	size_t sources_added;
	struct merge merge;
};

struct drain *drain_create(struct trace_writer *writer, struct profattach_error *err)
{
	struct drain *drain = calloc(1, sizeof(*drain));
	if (drain)
		drain->symbolizer = symbolizer_create(writer);
	if (!(drain && drain->symbolizer ? lease_create(&drain->lease, err) : fail_memory(err))) {
		drain_destroy(drain);
		return NULL;
	}
	drain->merge.writer = writer;
	drain_clock_start(&drain->merge.clock);
	return drain;
}

void drain_destroy(struct drain *drain)
{
	if (!drain)
		return;
	if (drain->lease.data)
		lease_end(&drain->lease);
	shared_memory_release(&drain->lease);
	for (struct drain_source *source = drain->sources; source; source = source->next)
		drain_source_retire(source);
	if (drain->sources)
		(void)drain_pass(drain);
	if (drain->symbolizer)
		symbolizer_destroy(drain->symbolizer);
	merge_release(&drain->merge);
	free(drain);
}

int drain_lease_fd(const struct drain *drain)
{
	return drain->lease.fd;
}

void drain_end_lease(struct drain *drain)
{
	lease_end(&drain->lease);
}

struct drain_source *drain_add(struct drain *drain, const struct process *process, size_t size,
			       struct profattach_error *err)
{
	if (size < BUFFERS_SIZE_MIN || size > BUFFERS_SIZE_MAX) {
		(void)fail(err, PROFATTACH_BAD_ARGUMENT, 0, "give a size from 1M to 1G",
			   "buffers cannot be %zu bytes", size);
		return NULL;
	}
	size -= size % CHUNK_SIZE;
	bool eager = drain->sources_added++ < EAGER_SOURCES || size < DRAIN_SIZE_FOR_SAMPLES;
	// At the watermark, not now: a later time would push back the other sources' records.
	struct drain_source *source =
		source_create(drain->merge.writer, drain->symbolizer, process, size,
			      eager ? size : DRAIN_SIZE_FOR_SAMPLES, drain->merge.clock.ns, err);
	if (source) {
		source->header->cycles_offered = drain->merge.clock.has_cycles;
		source->next = drain->sources;
		drain->sources = source;
	}
	return source;
}

int drain_source_fd(const struct drain_source *source)
{
	return source->memory.fd;
}

bool drain_source_closed(const struct drain_source *source)
{
	return atomic_load(&source->header->closed);
}

void drain_source_retire(struct drain_source *source)
{
	source->retiring = true;
}

static uint64_t rest_after(uint32_t collected, uint32_t chunk_count)
{
	if (collected > chunk_count / PRESSED_SHARE)
		return 0;
	return collected > 1 + chunk_count / BUSY_SHARE ? REST_BUSY_NS : REST_QUIET_NS;
}

uint64_t drain_pass(struct drain *drain)
{
	struct merge *merge = &drain->merge;
	// First the watermark, then the closing: whatever is reserved afterwards is later than it.
	drain_clock_anchor(&merge->clock);
	uint64_t now_ns = merge->clock.ns, rest_ns = REST_QUIET_NS;
	for (struct drain_source *source = drain->sources; source; source = source->next) {
		uint32_t collected = source_collect(source, &merge->waiting);
		uint64_t wanted_ns = rest_after(collected, source->ready_count);
		if (collected > source->ready_count / PRESSED_SHARE && !source->retiring)
			source_grow(source);
		rest_ns = wanted_ns < rest_ns ? wanted_ns : rest_ns;
		thread_table_review(&source->threads, now_ns);
	}
	merge_run(merge);

	for (struct drain_source **link = &drain->sources, *source; (source = *link);) {
		merge->totals.dropped += source_take_drops(source);
		if (source->retiring) {
			*link = source->next;
			source_destroy(source, now_ns);
		} else {
			source_give_hints(source, now_ns);
			link = &source->next;
		}
	}
	symbolizer_work(drain->symbolizer, now_ns);
	uint64_t spent_ns = clock_now_ns() - now_ns;
	return spent_ns < rest_ns ? rest_ns - spent_ns : 0;
}

struct drain_totals drain_totals(const struct drain *drain)
{
	return drain->merge.totals;
}
