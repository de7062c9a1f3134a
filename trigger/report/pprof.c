// pprof's profile.proto, compressed with gzip as it is written.
#include "trigger/report/emit.h"
#include "trigger/report/facts.h"
#include "trigger/report/formats.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3,
	LOCATION_LINE = 4,

	WIRE_VARINT = 0,
	WIRE_SIZED = 2,
	GZIP_WINDOW = MAX_WBITS + 16,
	GZIP_LEVEL = 3,
	GZIP_MEMORY_LEVEL = 8,
	CHUNK_SIZE = 16 * 1024,
};

struct writer {
	const struct profile *profile;
	FILE *out;
	z_stream gzip;
	struct bytes pending, message, part, text;
	struct intern strings, functions;
	struct intern locations; // A real frame, then those inlined into it.
	bool failed;
};

static void writer_release(struct writer *writer)
{
	(void)deflateEnd(&writer->gzip);
	ARRAYS_RELEASE(&writer->pending, &writer->message, &writer->part, &writer->text);
	intern_release(&writer->strings);
	intern_release(&writer->functions);
	intern_release(&writer->locations);
}

static void number_put(struct bytes *message, unsigned field, uint64_t value)
{
	bytes_append_varint(message, field << 3 | WIRE_VARINT);
	bytes_append_varint(message, value);
}

// Fields 1, 2, 3 and so on, of which protobuf leaves the zero ones out.
static void numbers_put(struct bytes *message, const uint64_t *values, size_t count)
{
	for (unsigned i = 0; i < count; i++)
		if (values[i])
			number_put(message, i + 1, values[i]);
}

#define NUMBERS_PUT(message, ...)                                                                  \
	numbers_put(message, (uint64_t[]){ __VA_ARGS__ },                                          \
		    sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

// Moves `inner` into a field of `outer`.
static void nest(struct bytes *outer, unsigned field, struct bytes *inner)
{
	bytes_append_varint(outer, field << 3 | WIRE_SIZED);
	bytes_append_varint(outer, inner->size);
	bytes_append(outer, inner->data, inner->size);
	outer->failed |= inner->failed;
	inner->size = 0;
}

static void pending_compress(struct writer *writer, int flush)
{
	uint8_t chunk[CHUNK_SIZE];
	writer->gzip.next_in = writer->pending.data;
	writer->gzip.avail_in = (uInt)writer->pending.size;
	do {
		writer->gzip.next_out = chunk;
		writer->gzip.avail_out = sizeof(chunk);
		(void)deflate(&writer->gzip, flush);
		(void)fwrite(chunk, 1, sizeof(chunk) - writer->gzip.avail_out, writer->out);
	} while (!writer->gzip.avail_out);
	writer->pending.size = 0;
}

// Writes `message` as a field of the profile.
static void message_send(struct writer *writer, unsigned field)
{
	nest(&writer->pending, field, &writer->message);
	if (writer->pending.size >= CHUNK_SIZE)
		pending_compress(writer, Z_NO_FLUSH);
}

static uint32_t key_number(struct writer *writer, struct intern *known, const void *key,
			   size_t size)
{
	uint32_t number = intern_add(known, key, size);
	writer->failed |= number == INTERN_NONE;
	return number;
}

// pprof prints these to a terminal as they are.
static uint64_t string_id(struct writer *writer, const char *string)
{
	writer->text.size = 0;
	text_append_visible(&writer->text, string, strlen(string));
	return key_number(writer, &writer->strings,
			  writer->text.size ? writer->text.data : (void *)"", writer->text.size);
}

static void header_write(struct writer *writer, enum measure chosen, const bool held[MEASURE_COUNT])
{
	const struct profile *profile = writer->profile;
	(void)string_id(writer, "");
	NUMBERS_PUT(&writer->message, string_id(writer, "samples"), string_id(writer, "count"));
	message_send(writer, PROFILE_SAMPLE_TYPE);
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
		if (!held[measure])
			continue;
		NUMBERS_PUT(&writer->message, string_id(writer, measures[measure].name),
			    string_id(writer, facts_unit_name(measure)));
		message_send(writer, PROFILE_SAMPLE_TYPE);
	}
	struct bytes *pending = &writer->pending;
	number_put(pending, PROFILE_DEFAULT_SAMPLE_TYPE, string_id(writer, measures[chosen].name));
	number_put(pending, PROFILE_TIME, profile->started_unix_ns);
	number_put(pending, PROFILE_DURATION, profile->duration_ns);

	SCOPED_FREE char *facts = NULL;
	size_t size;
	FILE *stream = open_memstream(&facts, &size);
	if (stream)
		facts_print(profile, stream);
	writer->failed |= !stream || fclose(stream) != 0;
	for (char *rest = facts, *line; !writer->failed && (line = strsep(&rest, "\n")) && *line;)
		number_put(pending, PROFILE_COMMENT, string_id(writer, line));
}

static void sample_write(struct writer *writer, const struct profile_entry *entry,
			 const bool held[MEASURE_COUNT])
{
	const struct profile *profile = writer->profile;
	const struct profile_stack *stack = &profile->stacks[entry->stack];
	struct bytes *message = &writer->message, *part = &writer->part;
	for (uint32_t end = stack->depth, first; end; end = first) {
		for (first = end - 1; first && profile->frames[stack->frames[first]].inlined;)
			first--;
		bytes_append_varint(part,
				    1 + (uint64_t)key_number(writer, &writer->locations,
							     stack->frames + first,
							     (end - first) * sizeof(uint32_t)));
	}
	nest(message, SAMPLE_LOCATIONS, part);
	bytes_append_varint(part, entry->samples);
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
		if (held[measure])
			bytes_append_varint(part, entry->values[measure]);
	nest(message, SAMPLE_VALUES, part);

	const struct profile_thread *thread = &profile->threads[entry->thread];
	NUMBERS_PUT(part, string_id(writer, "pid"), 0, thread->pid);
	nest(message, SAMPLE_LABEL, part);
	NUMBERS_PUT(part, string_id(writer, "tid"), 0, thread->tid);
	nest(message, SAMPLE_LABEL, part);
	if (*thread->name) {
		NUMBERS_PUT(part, string_id(writer, "thread"), string_id(writer, thread->name));
		nest(message, SAMPLE_LABEL, part);
	}
	message_send(writer, PROFILE_SAMPLE);
}

static void location_write(struct writer *writer, uint32_t number)
{
	size_t size;
	const uint32_t *frames = intern_key(&writer->locations, number, &size);
	const struct profile_frame *real = &writer->profile->frames[frames[0]];
	NUMBERS_PUT(&writer->message, number + 1, real->mapping, real->address);
	for (size_t i = size / sizeof(*frames); i--;) {
		const struct profile_frame *frame = &writer->profile->frames[frames[i]];
		uint64_t names[] = { string_id(writer, frame->function),
				     string_id(writer, frame->file) };
		NUMBERS_PUT(
			&writer->part,
			1 + (uint64_t)key_number(writer, &writer->functions, names, sizeof(names)),
			frame->line);
		nest(&writer->message, LOCATION_LINE, &writer->part);
	}
	message_send(writer, PROFILE_LOCATION);
}

static void tables_write(struct writer *writer)
{
	for (uint32_t i = 0; i < writer->locations.count; i++)
		location_write(writer, i);
	// With no system name, pprof leaves a name as it is.
	for (uint32_t i = 0; i < writer->functions.count; i++) {
		const uint64_t *names = intern_key(&writer->functions, i, NULL);
		NUMBERS_PUT(&writer->message, i + 1, names[0], 0, names[1]);
		message_send(writer, PROFILE_FUNCTION);
	}
	// The four flags say that names, files, lines and inlines are done, so that pprof does not
	// look them up in whatever file has that path now.
	for (size_t i = 1; i < writer->profile->mapping_count; i++) {
		const struct profile_mapping *mapping = &writer->profile->mappings[i];
		NUMBERS_PUT(&writer->message, i, mapping->start, mapping->end, mapping->offset,
			    string_id(writer, mapping->path), string_id(writer, mapping->build_id),
			    true, true, true, true);
		message_send(writer, PROFILE_MAPPING);
	}
	for (uint32_t i = 0; i < writer->strings.count; i++) {
		emit_key(&writer->message, &writer->strings, i);
		message_send(writer, PROFILE_STRING);
	}
}

static bool pprof_write(const struct report *report, FILE *out, struct profattach_error *err)
{
	const struct profile *profile = report->profile;
	SCOPED(writer_release) struct writer writer = { profile, out };
	if (deflateInit2(&writer.gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return fail_memory(err);
	bool held[MEASURE_COUNT];
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
		held[measure] = profile->totals[measure].samples ||
				profile->totals[measure].value || measure == report->measure;
	header_write(&writer, report->measure, held);
	for (size_t i = 0; i < profile->entry_count; i++)
		sample_write(&writer, &profile->entries[i], held);
	tables_write(&writer);
	pending_compress(&writer, Z_FINISH);
	return !(writer.failed || writer.pending.failed || writer.text.failed) || fail_memory(err);
}

const struct report_format format_pprof = {
	.name = "pprof",
	.extensions = { ".pb.gz", ".pprof", ".pprof.gz" },
	.detail = PROFILE_BY_ADDRESS,
	.binary = true,
	.write = pprof_write,
};
