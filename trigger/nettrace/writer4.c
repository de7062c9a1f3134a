// Packs events, their descriptions and their stacks into the blocks of Nettrace 4.
#include "trigger/nettrace/writer4.h"

#include "common/clock.h"
#include "trigger/base/intern.h"
#include "trigger/nettrace/downgrade.h"
#include "trigger/nettrace/format.h"
#include "trigger/nettrace/reader.h"

#define MAGIC NETTRACE_MAGIC "\x14\0\0\0!FastSerialization.1"

enum {
	TAG_NULL = 1,
	TAG_BEGIN = 5,
	TAG_END = 6,
	TRACE_VERSION = 4,
	BLOCK_VERSION = 2,
	ALIGNMENT = 4,
	BLOCK_SIZE = 100 << 10,
	// A sequence point bounds what both sides remember, and what a reader holds for sorting.
	SEQUENCE_POINT_EVERY = 4 << 20,
	// Far above the ids of the runtime, which counts from 1.
	INSERT_FIRST_KIND = 1 << 28,
};

struct __attribute__((packed)) trace_object {
	struct trace_clock clock;
	uint32_t pid, processors, sample_interval_ns;
};

struct header {
	uint32_t kind, sequence, stack, size;
	uint64_t tid, time;
	struct guid activity[2];
};

struct block {
	struct bytes data;
	struct header previous;
	uint64_t first_time;
	bool unsorted;
};

struct writer4 {
	struct sink sink;
	uint64_t offset, point_offset; // In the file: now, and at the last sequence point.
	uint64_t time;		       // Of the latest event.
	uint32_t next_kind, pointer_size, stacks_written;
	bool insert, failed;
	struct block kinds, events;
	struct intern stacks, threads;
	struct bytes new_stacks, sequences, scratch;
	struct profattach_error failure;
};

static void put(struct writer4 *writer, struct bytes *bytes)
{
	if (!writer->failed)
		writer->failed =
			!(bytes->failed ? fail_memory(&writer->failure)
					: writer->sink.write(writer->sink.context, bytes->data,
							     bytes->size, &writer->failure));
	writer->offset += bytes->size;
	bytes->size = 0;
}

static void append_object_start(struct bytes *out, const char *type, uint32_t version)
{
	bytes_append(out, (uint8_t[]){ TAG_BEGIN, TAG_BEGIN, TAG_NULL }, 3);
	BYTES_APPEND(out, uint32_t, version);
	BYTES_APPEND(out, uint32_t, version); // The oldest reader.
	BYTES_APPEND(out, uint32_t, (uint32_t)strlen(type));
	bytes_append(out, type, strlen(type));
	BYTES_APPEND(out, uint8_t, TAG_END);
}

// Empties `body`.
static void put_block(struct writer4 *writer, const char *type, const void *header,
		      size_t header_size, struct bytes *body)
{
	struct bytes *out = &writer->scratch;
	append_object_start(out, type, BLOCK_VERSION);
	BYTES_APPEND(out, uint32_t, (uint32_t)(header_size + body->size));
	(void)bytes_extend(out, -(writer->offset + out->size) % ALIGNMENT);
	bytes_append(out, header, header_size);
	bytes_append(out, body->data, body->size);
	BYTES_APPEND(out, uint8_t, TAG_END);
	out->failed |= body->failed;
	body->size = 0;
	put(writer, out);
}

static void put_events(struct writer4 *writer, const char *type, struct block *block)
{
	if (!block->data.size)
		return;
	struct __attribute__((packed)) {
		struct event_block_header fixed;
		uint8_t reserved[ALIGNMENT];
	} header = { { sizeof(header.fixed), EVENT_BLOCK_COMPRESSED, block->first_time,
		       block->previous.time } };
	// Reserved bytes make an inserted block a multiple of the alignment long, so that the
	// padding of the blocks after it stays right.
	if (writer->insert)
		header.fixed.size +=
			(writer->offset - sizeof(uint8_t) - header.fixed.size - block->data.size) %
			ALIGNMENT;
	put_block(writer, type, &header, header.fixed.size, &block->data);
	block->previous = (struct header){ 0 };
}

static void put_pending(struct writer4 *writer)
{
	put_events(writer, "MetadataBlock", &writer->kinds);
	uint32_t first_and_count[] = { writer->stacks_written + 1,
				       writer->stacks.count - writer->stacks_written };
	if (writer->new_stacks.size)
		put_block(writer, "StackBlock", first_and_count, sizeof(first_and_count),
			  &writer->new_stacks);
	writer->stacks_written = writer->stacks.count;
	put_events(writer, "EventBlock", &writer->events);
}

static void put_sequence_point(struct writer4 *writer)
{
	SCOPED_BYTES struct bytes body = { 0 };
	uint32_t count = (uint32_t)BYTES_COUNT(uint32_t, &writer->sequences);
	BYTES_APPEND(&body, uint32_t, count);
	for (uint32_t i = 0; i < count; i++) {
		bytes_append(&body, intern_key(&writer->threads, i, NULL), sizeof(uint64_t));
		BYTES_APPEND(&body, uint32_t, BYTES_ITEMS(uint32_t, &writer->sequences)[i]);
	}
	put_block(writer, "SPBlock", &writer->time, sizeof(writer->time), &body);
	intern_clear(&writer->stacks);
	writer->stacks_written = 0;
	writer->point_offset = writer->offset;
}

static void block_add(struct block *block, const struct header *header, const void *payload)
{
	struct bytes *out = &block->data;
	const struct header *last = &block->previous;
	if (!out->size)
		block->first_time = header->time;
	uint32_t skipped = header->sequence - last->sequence - (header->kind != 0);
	bool moved = header->tid != last->tid;
	uint8_t flags =
		(block->unsorted ? 0 : HEADER_SORTED) |
		(header->kind != last->kind ? HEADER_METADATA : 0) |
		(moved || skipped ? HEADER_CAPTURE : 0) | (moved ? HEADER_THREAD : 0) |
		(header->stack != last->stack ? HEADER_STACK : 0) |
		(guid_equal(&header->activity[0], &last->activity[0]) ? 0 : HEADER_LABELS) |
		(guid_equal(&header->activity[1], &last->activity[1]) ? 0
								      : HEADER_RELATED_ACTIVITY) |
		(header->size != last->size ? HEADER_PAYLOAD_SIZE : 0);
	BYTES_APPEND(out, uint8_t, flags);
	if (flags & HEADER_METADATA)
		bytes_append_varint(out, header->kind);
	if (flags & HEADER_CAPTURE) {
		bytes_append_varint(out, skipped);
		bytes_append_varint(out, header->tid); // The thread that captured it.
		bytes_append_varint(out, 0);	       // The processor.
	}
	if (flags & HEADER_THREAD)
		bytes_append_varint(out, header->tid);
	if (flags & HEADER_STACK)
		bytes_append_varint(out, header->stack);
	bytes_append_varint(out, header->time - last->time);
	if (flags & HEADER_LABELS)
		bytes_append(out, &header->activity[0], sizeof(struct guid));
	if (flags & HEADER_RELATED_ACTIVITY)
		bytes_append(out, &header->activity[1], sizeof(struct guid));
	if (flags & HEADER_PAYLOAD_SIZE)
		bytes_append_varint(out, header->size);
	bytes_append(out, payload, header->size);
	block->previous = *header;
}

static uint32_t fact_number(const struct trace_info *info, const char *key, uint32_t otherwise)
{
	const char *text = trace_info_fact(info, key);
	return text ? (uint32_t)strtoul(text, NULL, 10) : otherwise;
}

struct writer4 *writer4_create(struct sink sink, const struct trace_info *info)
{
	struct writer4 *writer = malloc(sizeof(*writer));
	if (!writer)
		return NULL;
	*writer = (struct writer4){ .sink = sink,
				    .time = info->start_ns,
				    .next_kind = 1,
				    .pointer_size = info->pointer_size };
	uint64_t utc_ns = info->start_utc_ns > 0 ? (uint64_t)info->start_utc_ns : 0;
	struct tm utc = { 0 };
	(void)gmtime_r(&(time_t){ (time_t)(utc_ns / NS_PER_S) }, &utc);
	bytes_append(&writer->scratch, MAGIC, sizeof(MAGIC) - 1);
	append_object_start(&writer->scratch, "Trace", TRACE_VERSION);
	const struct trace_clock clock = { utc.tm_year + 1900, utc.tm_mon + 1,
					   utc.tm_wday,	       utc.tm_mday,
					   utc.tm_hour,	       utc.tm_min,
					   utc.tm_sec,	       utc_ns % NS_PER_S / NS_PER_MS,
					   info->start_ns,     NS_PER_S,
					   info->pointer_size };
	BYTES_APPEND(&writer->scratch, struct trace_object, clock,
		     fact_number(info, "ProcessId", 0), fact_number(info, "HardwareThreadCount", 1),
		     fact_number(info, "ExpectedCPUSamplingRate", NS_PER_MS));
	BYTES_APPEND(&writer->scratch, uint8_t, TAG_END);
	put(writer, &writer->scratch);
	return writer;
}

struct writer4 *writer4_create_insert(struct sink sink)
{
	struct writer4 *writer = malloc(sizeof(*writer));
	if (writer)
		*writer = (struct writer4){ .sink = sink,
					    .next_kind = INSERT_FIRST_KIND,
					    .insert = true };
	return writer;
}

void writer4_insert_at(struct writer4 *writer, struct writer4_place place)
{
	writer->offset = place.offset;
	writer->time = place.ticks;
	// Later blocks may hold other threads' earlier events.
	writer->events.unsorted = !place.first;
}

void writer4_destroy(struct writer4 *writer)
{
	if (!writer)
		return;
	bytes_release(&writer->kinds.data);
	bytes_release(&writer->events.data);
	intern_release(&writer->stacks);
	intern_release(&writer->threads);
	bytes_release(&writer->new_stacks);
	bytes_release(&writer->sequences);
	bytes_release(&writer->scratch);
	free(writer);
}

uint32_t writer4_kind(struct writer4 *writer, const struct trace_metadata *metadata)
{
	SCOPED_BYTES struct bytes payload = { 0 };
	downgrade_append_metadata(&payload, writer->next_kind, metadata);
	writer->kinds.data.failed |= payload.failed;
	block_add(&writer->kinds,
		  &(struct header){ .size = (uint32_t)payload.size, .time = writer->time },
		  payload.data);
	return writer->next_kind++;
}

// Moves the thread's sequence number on, and returns it.
static uint32_t sequence_advance(struct writer4 *writer, uint64_t tid, uint64_t count)
{
	uint32_t number = intern_add(&writer->threads, &tid, sizeof(tid));
	if (number == BYTES_COUNT(uint32_t, &writer->sequences))
		BYTES_APPEND(&writer->sequences, uint32_t, 0);
	if (number < BYTES_COUNT(uint32_t, &writer->sequences))
		return BYTES_ITEMS(uint32_t, &writer->sequences)[number] += (uint32_t)count;
	writer->scratch.failed = true;
	return 0;
}

static uint32_t stack_id(struct writer4 *writer, const uint64_t *frames, uint32_t count)
{
	if (!count)
		return 0;
	uint32_t known = writer->stacks.count;
	uint32_t number = intern_add(&writer->stacks, frames, count * sizeof(*frames));
	writer->scratch.failed |= number == INTERN_NONE;
	if (number == known) {
		BYTES_APPEND(&writer->new_stacks, uint32_t, count * writer->pointer_size);
		for (uint32_t i = 0; i < count; i++)
			bytes_append(&writer->new_stacks, &frames[i], writer->pointer_size);
	}
	return number + 1;
}

void writer4_event(struct writer4 *writer, const struct writer4_event *event)
{
	if (!writer->insert && event->time_ns > writer->time)
		writer->time = event->time_ns;
	struct header header = { .kind = event->kind,
				 .sequence = sequence_advance(writer, event->tid, 1),
				 .stack = stack_id(writer, event->frames, event->frame_count),
				 .size = event->payload_size,
				 .tid = event->tid,
				 .time = writer->time };
	if (event->activity)
		memcpy(header.activity, event->activity, sizeof(header.activity));
	block_add(&writer->events, &header, event->payload);
	if (writer->events.data.size + writer->new_stacks.size < BLOCK_SIZE)
		return;
	put_pending(writer);
	if (!writer->insert && writer->offset - writer->point_offset >= SEQUENCE_POINT_EVERY)
		put_sequence_point(writer);
}

void writer4_dropped(struct writer4 *writer, uint64_t tid, uint64_t count)
{
	(void)sequence_advance(writer, tid, count);
}

bool writer4_finish(struct writer4 *writer, struct profattach_error *err)
{
	put_pending(writer);
	if (!writer->insert) {
		put_sequence_point(writer);
		BYTES_APPEND(&writer->scratch, uint8_t, TAG_NULL);
		put(writer, &writer->scratch);
	}
	if (writer->failed)
		*err = writer->failure;
	return !writer->failed;
}
