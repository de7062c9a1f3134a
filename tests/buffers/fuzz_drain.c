// The drain, over buffers that a target has left in any state.
//
// The input is a series of edits to buffers that hold real records, with passes between them.
#include "agent/events/registry.h"
#include "agent/record/append.h"
#include "agent/record/recording.h"
#include "agent/record/slot.h"
#include "trigger/nettrace/reader.h"
#include "trigger/record/drain_source.h"

PROFATTACH_PROVIDER(fuzz, "Fuzz");
PROFATTACH_EVENT(fuzz, plain, 1, PROFATTACH_INFO, 0, (u64, value), (str, text));

enum action {
	ACTION_PASS,
	ACTION_WRITE,
	ACTION_WRITE_STACK,
	ACTION_WRITE_MODULE,
	ACTION_EDIT_FLAGS,
	ACTION_EDIT_FREE,
	ACTION_EDIT_DROPS,
	ACTION_EDIT_STATES,
	ACTION_EDIT_CATALOG,
	ACTION_EDIT_CHUNKS,
	ACTION_COUNT,
};

struct step {
	uint8_t action, chunk;
	uint16_t offset;
	uint8_t mask[8]; // The bits to flip.
};

static uint8_t *edit_place(struct drain_source *source, const struct step *step)
{
	struct buffers_header *header = source->header;
	size_t chunk = step->chunk % source->geometry.chunk_count;
	switch (step->action % ACTION_COUNT) {
	case ACTION_EDIT_FLAGS:
		return (uint8_t *)header + step->offset % offsetof(struct buffers_header, free);
	case ACTION_EDIT_FREE:
		return (uint8_t *)header->free;
	case ACTION_EDIT_DROPS:
		return (uint8_t *)&header->drops[step->offset % DROP_COUNTERS];
	case ACTION_EDIT_STATES:
		return (uint8_t *)&header->chunks[chunk].state;
	case ACTION_EDIT_CATALOG:
		return source->catalog + step->offset;
	default:
		return source->chunks + chunk * CHUNK_SIZE + (step->offset & ~7U);
	}
}

static void step_take(struct drain *drain, struct drain_source *source, const struct step *step)
{
	enum action action = step->action % ACTION_COUNT;
	if (action == ACTION_PASS) {
		(void)drain_pass(drain);
	} else if (action == ACTION_WRITE) {
		profattach_activity_set(&(struct profattach_guid){ step->chunk }, NULL);
		fuzz_plain(step->offset, "text");
	} else if (action == ACTION_WRITE_STACK) {
		uintptr_t frames[] = { 0, step->offset };
		memcpy(frames, step->mask, sizeof(step->mask));
		profattach_event_write_stack(&profattach_fuzz_plain_event_, step, sizeof(*step),
					     frames, COUNT_OF(frames), step->chunk);
	} else if (action == ACTION_WRITE_MODULE) {
		struct module_notice notice = { .build_id_size = step->chunk };
		memcpy(&notice.start, step->mask, sizeof(step->mask));
		notice.end = notice.start + step->offset;
		(void)append_module(&notice);
	} else {
		uint8_t *place = edit_place(source, step);
		for (size_t i = 0; i < sizeof(step->mask); i++)
			place[i] ^= step->mask[i];
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct process self;
	static const struct provider_filter everything = { UINT64_MAX, PROFATTACH_VERBOSE, 0, "*" };
	struct profattach_error err;
	if (!self.pid && !process_open(getpid(), &self, &err))
		abort();
	SCOPED_TRACE_READER struct trace_reader *reader =
		trace_reader_create("fuzz", (struct trace_consumer){ 0 });
	struct trace_writer *writer = trace_writer_create(trace_reader_sink(reader), 0, NULL, 0);
	struct drain *drain = drain_create(writer, &err);
	struct drain_source *source = drain_add(drain, &self, BUFFERS_SIZE_MIN, &err);
	int slot = recording_open(drain_source_fd(source), drain_lease_fd(drain),
				  &(const char *){ 0 });
	if (slot < 0 || !registry_enable(slot, &everything, 1))
		abort();

	for (struct step step; size >= sizeof(step); data += sizeof(step), size -= sizeof(step))
		step_take(drain, source, memcpy(&step, data, sizeof(step)));

	registry_disable(slot);
	drain_source_retire(source);
	// The agent's view outlives the drain's. Cleared states spare it waiting on edited records.
	struct buffers_header *header = slots[slot]->header;
	uint32_t chunk_count = source->geometry.chunk_count;
	(void)drain_pass(drain);
	for (uint32_t chunk = 0; chunk < chunk_count; chunk++)
		header->chunks[chunk].state = 0;
	recording_close(slot);
	drain_destroy(drain);
	// Whatever the target did, the trace must be one that can be read.
	if (!trace_writer_finish(writer, 0, &err) || !trace_reader_finish(reader, &err))
		abort();
	trace_writer_destroy(writer);
	return 0;
}
