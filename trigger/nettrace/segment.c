// Packs events one after another.
#include "trigger/nettrace/segment.h"

#include "trigger/nettrace/blocks.h"

void segment_release(struct segment *segment)
{
	bytes_release(&segment->events);
	intern_release(&segment->threads);
	intern_release(&segment->stacks);
	segment->last_ns = 0;
}

static size_t intern_memory(const struct intern *intern)
{
	return intern->keys.size + intern->entries.size + intern->mask * sizeof(*intern->slots);
}

size_t segment_memory(const struct segment *segment)
{
	return segment->events.size + intern_memory(&segment->threads) +
	       intern_memory(&segment->stacks);
}

static size_t kept_size(const struct kept_event *event)
{
	size_t size = sizeof(*event) + event->has_activity * 2 * sizeof(struct guid);
	return (size + event->payload_size + _Alignof(struct kept_event) - 1) &
	       -_Alignof(struct kept_event);
}

bool segment_add(struct segment *segment, const struct trace_event *event, uint32_t stack,
		 bool lasting)
{
	// A name that is too long is cut by the writer, which needs the whole last character.
	struct {
		uint32_t pid, tid;
		char name[2 * BLOCK_THREAD_NAME_MAX];
	} thread;
	thread.pid = event->thread->pid;
	thread.tid = (uint32_t)event->thread->tid;
	size_t name_size = strnlen(event->thread->name, sizeof(thread.name));
	memcpy(thread.name, event->thread->name, name_size);
	struct kept_event kept = {
		.time_ns = event->time_ns,
		.metadata = event->metadata,
		.thread = intern_add(&segment->threads, &thread,
				     sizeof(struct kept_thread) + name_size),
		.stack = stack,
		.payload_size = event->payload_size,
		.has_activity = event->activity,
		.lasting = lasting,
	};
	uint8_t *at = bytes_reserve(&segment->events, kept_size(&kept));
	if (!at || kept.thread == INTERN_NONE)
		return false;
	segment->events.size += kept_size(&kept);
	at = mempcpy(at, &kept, sizeof(kept));
	if (event->activity)
		at = mempcpy(at, event->activity, 2 * sizeof(struct guid));
	memcpy(at, event->payload, event->payload_size);
	if (event->time_ns > segment->last_ns)
		segment->last_ns = event->time_ns;
	return true;
}

bool segment_copy(struct segment *to, const struct segment *from, const struct kept_event *event)
{
	const struct kept_thread *kept = segment_thread(from, event->thread);
	struct trace_thread thread = { .pid = kept->pid, .tid = kept->tid, .name = kept->name };
	struct trace_event copy = { event->metadata, &thread, event->time_ns, kept_payload(event),
				    event->payload_size };
	return segment_add(to, &copy, INTERN_NONE, event->lasting);
}

const struct kept_event *segment_next(const struct segment *segment, const struct kept_event *event)
{
	size_t at =
		event ? (size_t)((const uint8_t *)event - segment->events.data) + kept_size(event)
		      : 0;
	return at < segment->events.size ? (const void *)(segment->events.data + at) : NULL;
}
