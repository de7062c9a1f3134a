// Gathers whole blocks from slices of a stream, and hands each to the part that reads its kind.
#include "trigger/nettrace/reader.h"

#include "common/clock.h"
#include "trigger/nettrace/decoder.h"

#include <inttypes.h>

struct trace_reader {
	struct decoder decoder;
	struct bytes partial; // The start of a block whose end has not come.
	size_t partial_needs;
	bool ended, failed;
	struct profattach_error error;
	char name[];
};

struct trace_reader *trace_reader_create(const char *name, struct trace_consumer consumer)
{
	struct trace_reader *reader = calloc(1, sizeof(*reader) + strlen(name) + 1);
	if (!reader)
		return NULL;
	reader->decoder.framing.name = memcpy(reader->name, name, strlen(name) + 1);
	reader->decoder.consumer = consumer;
	reader->decoder.err = &reader->error;
	return reader;
}

void trace_reader_destroy(struct trace_reader *reader)
{
	if (!reader)
		return;
	sorter_release(&reader->decoder.sorter);
	tables_release(&reader->decoder);
	threads_release(&reader->decoder);
	bytes_release(&reader->partial);
	free(reader);
}

const struct trace_info *trace_reader_info(const struct trace_reader *reader)
{
	return &reader->decoder.info;
}

const char *trace_info_fact(const struct trace_info *info, const char *key)
{
	for (size_t i = 0; i < info->fact_count; i++)
		if (strcmp(info->facts[i].key, key) == 0)
			return info->facts[i].value;
	return NULL;
}

static bool read_facts(struct decoder *decoder, struct cursor *in)
{
	static const char *const legacy_keys[] = { "ProcessId", "HardwareThreadCount",
						   "ExpectedCPUSamplingRate" };
	bool legacy = decoder->framing.format < NETTRACE_VERSION;
	uint32_t count = legacy ? COUNT_OF(legacy_keys) : cursor_u32(in);
	if (count > TRACE_FACTS_MAX)
		return decoder_damaged(decoder, "its header claims over 4,096 facts");
	struct trace_fact *facts = arena_take(&decoder->lasting, count * sizeof(*facts));
	if (!facts)
		return fail_memory(decoder->err);
	for (uint32_t i = 0; i < count; i++) {
		char number[sizeof("4294967295")];
		struct slice value = { (const uint8_t *)number, 0 };
		if (legacy) {
			facts[i].key = legacy_keys[i];
			value.size = snprintf(number, sizeof(number), "%" PRIu32, cursor_u32(in));
		} else {
			facts[i].key = arena_text(&decoder->lasting, cursor_string(in));
			value = cursor_string(in);
		}
		facts[i].value = arena_text(&decoder->lasting, value);
		if (!facts[i].key || !facts[i].value)
			return fail_memory(decoder->err);
	}
	decoder->info.facts = facts;
	decoder->info.fact_count = count;
	return true;
}

// 0 for a date that nanoseconds since 1970 cannot hold.
static int64_t utc_ns(const struct trace_clock *clock)
{
	struct tm date = { .tm_year = clock->year - 1900,
			   .tm_mon = clock->month - 1,
			   .tm_mday = clock->day,
			   .tm_hour = clock->hour,
			   .tm_min = clock->minute,
			   .tm_sec = clock->second };
	int64_t ms = (int64_t)timegm(&date) * 1000 + clock->millisecond, ns;
	return __builtin_mul_overflow(ms, (int64_t)NS_PER_MS, &ns) ? 0 : ns;
}

static bool begin(struct decoder *decoder)
{
	const struct trace_consumer *consumer = &decoder->consumer;
	return !consumer->begin || consumer->begin(consumer->context, &decoder->info, decoder->err);
}

static bool read_trace(struct decoder *decoder, struct cursor in)
{
	struct trace_info *info = &decoder->info;
	struct trace_clock clock;
	cursor_copy(&in, &clock, sizeof(clock));
	if (!read_facts(decoder, &in))
		return false;
	if (in.failed || !clock.ticks_per_s ||
	    (clock.pointer_size != sizeof(uint32_t) && clock.pointer_size != sizeof(uint64_t)))
		return decoder_damaged(decoder, "its header is malformed");
	decoder->ticks_per_s = clock.ticks_per_s;
	decoder->ns_per_tick = NS_PER_S % clock.ticks_per_s ? 0 : NS_PER_S / clock.ticks_per_s;
	const char *pid = trace_info_fact(info, "ProcessId");
	decoder->pid = pid ? (uint32_t)strtoul(pid, NULL, 10) : 0;
	info->format = decoder->framing.format;
	info->pointer_size = clock.pointer_size;
	info->start_ns = info->end_ns = decoder_ns(decoder, clock.start_ticks);
	info->start_utc_ns = utc_ns(&clock);
	return begin(decoder);
}

static bool read_sequence_point(struct decoder *decoder, struct cursor in)
{
	uint64_t time_ns = decoder_ns(decoder, cursor_u64(&in));
	uint32_t flags = decoder->info.format == NETTRACE_VERSION ? cursor_u32(&in) : 0;
	uint32_t count = cursor_u32(&in);
	if (in.failed)
		return decoder_damaged(decoder, "a sequence point is too short");
	if (!events_release(decoder, UINT64_MAX))
		return false;
	if (time_ns > decoder->info.end_ns)
		decoder->info.end_ns = time_ns;
	for (; count; count--)
		if (!threads_read_checkpoint(decoder, &in))
			return false;
	tables_end_epoch(decoder);
	if (flags & SEQUENCE_POINT_FORGETS_THREADS)
		threads_forget(decoder);
	if (flags & SEQUENCE_POINT_FORGETS_METADATA)
		idmap_release(&decoder->metadata);
	return true;
}

static bool read_block(struct trace_reader *reader, unsigned kind, struct cursor in)
{
	struct decoder *decoder = &reader->decoder;
	if (kind > BLOCK_LABELS)
		return true;
	if ((kind == BLOCK_TRACE) == (decoder->info.format != 0))
		return decoder_damaged(decoder, "its header is missing or repeated");
	switch (kind) {
	case BLOCK_TRACE:
		return read_trace(decoder, in);
	case BLOCK_EVENTS:
		return events_read(decoder, in);
	case BLOCK_METADATA:
		return decoder->info.format == NETTRACE_VERSION ? tables_read_metadata(decoder, in)
								: events_read_metadata(decoder, in);
	case BLOCK_SEQUENCE_POINT:
		return read_sequence_point(decoder, in);
	case BLOCK_STACKS:
		return tables_read_stacks(decoder, in);
	case BLOCK_THREADS:
		return threads_read(decoder, in);
	case BLOCK_REMOVE_THREADS:
		while (cursor_left(&in))
			if (!threads_read_checkpoint(decoder, &in))
				return false;
		return true;
	case BLOCK_LABELS:
		return tables_read_labels(decoder, in);
	default:
		reader->ended = decoder->info.complete = true;
		return events_release(decoder, UINT64_MAX);
	}
}

// Zeroes read as an end mark, but more of them are what a crash of the machine leaves in a file.
static bool read_past_end(struct trace_reader *reader, struct cursor *in)
{
	reader->decoder.info.complete = false;
	while (cursor_left(in))
		if (cursor_u8(in))
			return decoder_damaged(&reader->decoder,
					       "there is more after its end mark");
	return true;
}

// Reads the whole blocks at the start of `in`, and notes what the next one needs.
static bool read_blocks(struct trace_reader *reader, struct cursor *in)
{
	struct decoder *decoder = &reader->decoder;
	while (cursor_left(in) && !reader->ended) {
		struct block block;
		if (!framing_next(&decoder->framing, (struct slice){ in->at, cursor_left(in) },
				  &block, decoder->err))
			return false;
		reader->partial_needs = block.size;
		if (block.size > cursor_left(in))
			return true;
		if (!read_block(reader, block.kind, block.body) || !tables_check_limits(decoder))
			return false;
		decoder->framing.offset += block.size;
		in->at += block.size;
	}
	return !cursor_left(in) || read_past_end(reader, in);
}

static bool feed(struct trace_reader *reader, struct cursor in)
{
	struct bytes *partial = &reader->partial;
	while (partial->size && cursor_left(&in)) {
		size_t missing = reader->partial_needs - partial->size;
		struct slice more =
			cursor_slice(&in, missing < cursor_left(&in) ? missing : cursor_left(&in));
		bytes_append(partial, more.data, more.size);
		if (partial->failed)
			return fail_memory(&reader->error);
		// It never holds more than its first block needs, so all of it is used or none.
		struct cursor gathered = cursor_over(partial->data, partial->size);
		if (more.size == missing && !read_blocks(reader, &gathered))
			return false;
		partial->size = cursor_left(&gathered);
	}
	if (!read_blocks(reader, &in))
		return false;
	bytes_append(partial, in.at, cursor_left(&in));
	return !partial->failed || fail_memory(&reader->error);
}

static bool settle(struct trace_reader *reader, bool succeeded, struct profattach_error *err)
{
	reader->failed = !succeeded;
	if (!succeeded)
		*err = reader->error;
	return succeeded;
}

bool trace_reader_feed(struct trace_reader *reader, const void *data, size_t size,
		       struct profattach_error *err)
{
	return settle(reader, !reader->failed && feed(reader, cursor_over(data, size)), err);
}

static bool sink_write(void *reader, const void *data, size_t size, struct profattach_error *err)
{
	return trace_reader_feed(reader, data, size, err);
}

struct sink trace_reader_sink(struct trace_reader *reader)
{
	return (struct sink){ sink_write, reader };
}

static bool finish(struct trace_reader *reader)
{
	struct decoder *decoder = &reader->decoder;
	if (decoder->info.format)
		return events_release(decoder, UINT64_MAX);
	if (!decoder->framing.format) {
		struct slice start = { reader->partial.data, reader->partial.size };
		if (!start.size)
			return fail(decoder->err, PROFATTACH_FAILED, 0,
				    "record again, and check that the disk has room",
				    "%s is empty: not even a partial trace was written",
				    reader->name);
		if (!framing_check_start(&decoder->framing, start, decoder->err))
			return false;
	}
	decoder->info.format = decoder->framing.format ? decoder->framing.format : NETTRACE_VERSION;
	decoder->info.pointer_size = sizeof(uint64_t);
	return begin(decoder);
}

bool trace_reader_finish(struct trace_reader *reader, struct profattach_error *err)
{
	return settle(reader, !reader->failed && finish(reader), err);
}
