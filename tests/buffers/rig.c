// Sets up and takes down the in-process data path.
#include "trigger/record/providers.h"

#include "common/clock.h"
#include "tests/buffers/rig.h"

static bool note_event(void *context, const struct trace_event *event, struct profattach_error *err)
{
	(void)err;
	struct rig *rig = context;
	if (strncmp(event->metadata->provider, "Test", strlen("Test")) != 0)
		return true;
	struct seen seen = { event->metadata->id, event->payload_size,
			     event->stack ? event->stack->frame_count : 0, event->thread->tid,
			     event->time_ns };
	memcpy(seen.values, event->payload,
	       event->payload_size < sizeof(seen.values) ? event->payload_size
							 : sizeof(seen.values));
	if (event->activity)
		memcpy(seen.activity, event->activity, sizeof(seen.activity));
	bytes_append(&rig->seen, &seen, sizeof(seen));
	return true;
}

static bool note_drops(void *context, const struct trace_thread *thread, uint64_t count,
		       uint64_t time_ns, struct profattach_error *err)
{
	(void)err;
	struct rig *rig = context;
	BYTES_APPEND(&rig->drops, struct seen, .tid = thread->tid, .time_ns = time_ns,
		     .values = { count });
	rig->dropped += count;
	return true;
}

void rig_prepare(struct rig *rig, size_t size)
{
	struct profattach_error err;
	*rig = (struct rig){ .slot = -1 };
	assert_true(process_open(getpid(), &rig->self, &err));
	rig->reader = trace_reader_create(
		"rig", (struct trace_consumer){ NULL, note_event, note_drops, rig });
	rig->writer = trace_writer_create(trace_reader_sink(rig->reader), clock_now_ns(), NULL, 0);
	rig->drain = drain_create(rig->writer, &err);
	assert_non_null(rig->drain);
	rig->source = drain_add(rig->drain, &rig->self, size, &err);
	assert_non_null(rig->source);
}

void rig_start(struct rig *rig, size_t size, const char *providers)
{
	rig_prepare(rig, size);
	const char *why;
	rig->slot = recording_open(drain_source_fd(rig->source), drain_lease_fd(rig->drain), &why);
	assert_true(rig->slot >= 0);
	if (!providers)
		return;
	struct profattach_error err;
	SCOPED_BYTES struct bytes filters = { 0 };
	assert_true(providers_parse(providers, &filters, &err));
	assert_true(registry_enable(rig->slot, BYTES_ITEMS(struct provider_filter, &filters),
				    BYTES_COUNT(struct provider_filter, &filters)));
}

void rig_pass(struct rig *rig)
{
	(void)drain_pass(rig->drain);
}

void rig_finish(struct rig *rig)
{
	if (rig->slot >= 0) {
		registry_disable(rig->slot);
		recording_close(rig->slot);
		assert_true(drain_source_closed(rig->source));
	}
	drain_source_retire(rig->source);
	rig_pass(rig);
	struct drain_totals totals = drain_totals(rig->drain);
	drain_destroy(rig->drain);

	struct profattach_error err;
	assert_true(trace_writer_finish(rig->writer, clock_now_ns(), &err));
	assert_true(trace_reader_finish(rig->reader, &err));
	assert_true(trace_reader_info(rig->reader)->complete);
	assert_int_equal(totals.events, rig_count(rig));
	assert_int_equal(totals.dropped, rig->dropped);
	trace_writer_destroy(rig->writer);
	trace_reader_destroy(rig->reader);
	process_close(&rig->self);
}

void rig_release(struct rig *rig)
{
	bytes_release(&rig->seen);
	bytes_release(&rig->drops);
}
