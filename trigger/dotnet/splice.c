// Rewrites other sessions' method and module events as those of a rundown "at the start", which
// have the same payloads and claim no time for the load.
#include "trigger/dotnet/splice.h"

#include "trigger/nettrace/clr_events.h"
#include "trigger/nettrace/framing.h"
#include "trigger/nettrace/reader.h"
#include "trigger/nettrace/writer4.h"

struct splice {
	struct sink sink;
	struct bytes *rundown;
	struct framing framing;
	struct bytes pending; // The start of a block.
	struct writer4_place place;
	bool begun, open; // It is open from the end of the header to the end mark.
	struct writer4 *writer;
	struct trace_reader *loads;
	uint32_t method_kinds[UINT8_MAX + 1], module_kinds[UINT8_MAX + 1]; // By event version.
};

static bool is_event(const struct trace_metadata *metadata, const char *provider, uint32_t id)
{
	return metadata->id == id && strcmp(metadata->provider, provider) == 0;
}

static bool name_take(void *context, const struct trace_event *event, struct profattach_error *err)
{
	(void)err;
	struct splice *splice = context;
	const struct trace_metadata *metadata = event->metadata;
	bool is_method = is_event(metadata, RUNDOWN_PROVIDER, RUNDOWN_METHOD_AT_END) ||
			 is_event(metadata, RUNTIME_PROVIDER, RUNTIME_METHOD_LOAD);
	if (!is_method && !is_event(metadata, RUNDOWN_PROVIDER, RUNDOWN_MODULE_AT_END) &&
	    !is_event(metadata, RUNTIME_PROVIDER, RUNTIME_MODULE_LOAD))
		return true;
	uint32_t *kind = &(is_method ? splice->method_kinds
				     : splice->module_kinds)[metadata->options.version];
	const struct trace_metadata twin = {
		.id = is_method ? RUNDOWN_METHOD_AT_START : RUNDOWN_MODULE_AT_START,
		.provider = RUNDOWN_PROVIDER,
		.name = "",
		.options = metadata->options,
	};
	if (!*kind)
		*kind = writer4_kind(splice->writer, &twin);
	writer4_event(splice->writer,
		      &(struct writer4_event){ *kind, .payload = event->payload,
					       .payload_size = event->payload_size });
	return true;
}

static struct trace_reader *names_reader_create(struct splice *splice)
{
	return trace_reader_create(
		"the names", (struct trace_consumer){ .event = name_take, .context = splice });
}

static bool names_insert(struct splice *splice, struct trace_reader *reader, const void *data,
			 size_t size, struct profattach_error *err)
{
	if (!splice->open || !size)
		return true;
	splice->place.offset = splice->framing.offset;
	writer4_insert_at(splice->writer, splice->place);
	// The reader would hold the last events until more came, but their order does not matter.
	// Names that cannot be read here still come with the rundown at the end.
	if (trace_reader_feed(reader, data, size, err) && trace_reader_info(reader)->format)
		(void)trace_reader_finish(reader, err);
	return writer4_finish(splice->writer, err);
}

static bool rundown_insert(struct splice *splice, struct profattach_error *err)
{
	SCOPED_TRACE_READER struct trace_reader *reader = names_reader_create(splice);
	bool inserted = reader ? names_insert(splice, reader, splice->rundown->data,
					      splice->rundown->size, err)
			       : fail_memory(err);
	bytes_release(splice->rundown);
	return inserted;
}

// The latest time in the block, or 0.
static uint64_t block_ticks(struct block block)
{
	struct trace_clock clock;
	struct event_block_header header;
	switch (block.kind) {
	case BLOCK_TRACE:
		cursor_copy(&block.body, &clock, sizeof(clock));
		return clock.start_ticks;
	case BLOCK_EVENTS:
		cursor_copy(&block.body, &header, sizeof(header));
		return header.last_ticks;
	case BLOCK_SEQUENCE_POINT:
		return cursor_u64(&block.body);
	default:
		return 0;
	}
}

static bool block_pass(struct splice *splice, const uint8_t *data, struct block block,
		       struct profattach_error *err)
{
	if (!splice->sink.write(splice->sink.context, data, block.size, err))
		return false;
	splice->framing.offset += block.size;
	uint64_t ticks = block_ticks(block);
	if (ticks > splice->place.ticks)
		splice->place.ticks = ticks;
	splice->place.first = block.kind == BLOCK_TRACE;
	if (block.kind == BLOCK_END)
		splice->open = false;
	if (block.kind != BLOCK_TRACE || splice->begun)
		return true;
	splice->begun = true;
	splice->open = splice->framing.format == 4 || splice->framing.format == 5;
	return rundown_insert(splice, err);
}

static bool trace_write(void *context, const void *data, size_t size, struct profattach_error *err)
{
	struct splice *splice = context;
	struct bytes *pending = &splice->pending;
	bytes_append(pending, data, size);
	if (pending->failed || !pending->data)
		return fail_memory(err);
	size_t used = 0;
	while (used < pending->size) {
		struct slice rest = { pending->data + used, pending->size - used };
		struct block block;
		if (!framing_next(&splice->framing, rest, &block, err))
			return false;
		if (block.size > rest.size)
			break;
		if (!block_pass(splice, rest.data, block, err))
			return false;
		used += block.size;
	}
	pending->size -= used;
	memmove(pending->data, pending->data + used, pending->size);
	return true;
}

static bool loads_write(void *context, const void *data, size_t size, struct profattach_error *err)
{
	struct splice *splice = context;
	return names_insert(splice, splice->loads, data, size, err);
}

struct splice *splice_create(struct sink sink, struct bytes *rundown)
{
	struct splice *splice = malloc(sizeof(*splice));
	if (!splice)
		return NULL;
	*splice = (struct splice){ .sink = sink,
				   .rundown = rundown,
				   .framing.name = "the runtime's trace",
				   .writer = writer4_create_insert(sink),
				   .loads = names_reader_create(splice) };
	if (splice->writer && splice->loads)
		return splice;
	splice_destroy(splice);
	return NULL;
}

void splice_destroy(struct splice *splice)
{
	if (!splice)
		return;
	trace_reader_destroy(splice->loads);
	writer4_destroy(splice->writer);
	bytes_release(&splice->pending);
	free(splice);
}

struct sink splice_trace_sink(struct splice *splice)
{
	return (struct sink){ trace_write, splice };
}

bool splice_has_begun(const struct splice *splice)
{
	return splice->begun;
}

struct sink splice_loads_sink(struct splice *splice)
{
	return (struct sink){ loads_write, splice };
}
