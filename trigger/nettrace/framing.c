// The outer layer of each version: FastSerialization objects up to 5, and plain blocks in 6.
#include "trigger/nettrace/framing.h"

#include "common/scope.h"

#include <ctype.h>
#include <inttypes.h>

#define SERIALIZATION_MAGIC "\x14\0\0\0!FastSerialization.1"
#define LITERAL(text) ((struct slice){ (const uint8_t *)(text), sizeof(text) - 1 })

enum {
	BLOCK_SKIPPED = 0xff,
	SNIFF_SIZE = 8, // Enough to tell what a foreign file is.
	OBJECT_NAME_MAX = 64,
	OBJECT_ALIGNMENT = 4,
	OBJECT_BLOCK_VERSION = 2,
	TRACE_OBJECT_SIZE = sizeof(struct trace_clock) + 3 * sizeof(uint32_t),
};

enum tag {
	TAG_NULL = 1,
	TAG_BEGIN = 4,
	TAG_BEGIN_PRIVATE = 5,
	TAG_END = 6,
};

bool framing_damaged(const struct framing *framing, const char *problem,
		     struct profattach_error *err)
{
	return fail(err, PROFATTACH_FAILED, 0,
		    "copy or record it again; 'head -c BYTE FILE > part.nettrace' keeps the whole "
		    "blocks before that byte",
		    "%s is damaged at byte %" PRIu64 ": %s", framing->name, framing->offset,
		    problem);
}

static bool fail_version(const struct framing *framing, const char *format, uint32_t version,
			 bool newer, struct profattach_error *err)
{
	return fail(err, PROFATTACH_UNSUPPORTED, 0,
		    newer ? "use a newer profattach"
			  : "record it again with .NET Core 2.1 or later",
		    "%s is in %s version %" PRIu32
		    ", and this profattach reads NetPerf 3 and Nettrace 4 to 6",
		    framing->name, format, version);
}

static bool starts_with(struct slice in, struct slice start)
{
	return in.size >= start.size && memcmp(in.data, start.data, start.size) == 0;
}

static bool fail_foreign(const struct framing *framing, struct slice in,
			 struct profattach_error *err)
{
	static const char record[] = "give a .nettrace file, such as 'profattach record' writes";
	const struct {
		struct slice magic;
		const char *what, *remedy;
	} known[] = {
		{ LITERAL("PK\3\4"), "a zip archive", "unzip it and give the trace inside" },
		{ LITERAL("\x1f\x8b"), "gzip data, such as a pprof profile",
		  "if it is a compressed trace, run 'zcat FILE | profattach report -'" },
		{ LITERAL("\x28\xb5\x2f\xfd"), "zstd data",
		  "if it is a compressed trace, run 'zstdcat FILE | profattach report -'" },
		{ LITERAL("PERFILE2"), "a recording of perf",
		  "read it with 'perf report', or record again with 'profattach record'" },
		{ LITERAL("\177ELF"), "a program, library or core dump",
		  "to profile a program, run 'profattach record -- PROGRAM'" },
		{ LITERAL("\xff\xfe"), "UTF-16 text",
		  "if it was a trace, a shell's redirection re-encoded it: record again with -o "
		  "FILE" },
	};
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (starts_with(in, known[i].magic))
			return fail(err, PROFATTACH_FAILED, 0, known[i].remedy,
				    "%s is not a nettrace file: it is %s", framing->name,
				    known[i].what);
	bool text = true;
	for (size_t i = 0; i < in.size && i < SNIFF_SIZE; i++)
		text &= isprint(in.data[i]) || isspace(in.data[i]);
	return fail(err, PROFATTACH_FAILED, 0, record, "%s is not a nettrace file%s", framing->name,
		    text ? ": it is text, such as a report that was already exported" : "");
}

// Whether `in` could still turn out to start with `magic`.
static bool may_start_with(struct slice in, struct slice magic)
{
	return starts_with(in, magic) || starts_with(magic, in);
}

bool framing_check_start(const struct framing *framing, struct slice start,
			 struct profattach_error *err)
{
	return may_start_with(start, LITERAL(NETTRACE_MAGIC)) ||
	       may_start_with(start, LITERAL(SERIALIZATION_MAGIC)) ||
	       fail_foreign(framing, start, err);
}

static bool read_stream_header(struct framing *framing, struct cursor *in,
			       struct profattach_error *err)
{
	struct slice start = { in->at, cursor_left(in) }, magic = LITERAL(SERIALIZATION_MAGIC);
	if (start.size < SNIFF_SIZE) {
		cursor_fail(in);
		return true;
	}
	if (!framing_check_start(framing, start, err))
		return false;
	uint32_t format = 3;
	if (starts_with(start, LITERAL(NETTRACE_MAGIC))) {
		cursor_slice(in, strlen(NETTRACE_MAGIC));
		struct cursor ahead = *in;
		format = cursor_u32(&ahead) ? 4 : NETTRACE_VERSION;
	}
	if (format == NETTRACE_VERSION) {
		cursor_u32(in);
		format = cursor_u32(in);
		cursor_u32(in); // Every minor version can be read.
		if (!in->failed && format > NETTRACE_VERSION)
			return fail_version(framing, "Nettrace", format, true, err);
		if (!in->failed && format < NETTRACE_VERSION)
			return framing_damaged(framing, "its header is malformed", err);
	} else if (!starts_with(cursor_slice(in, magic.size), magic) && !in->failed) {
		return framing_damaged(framing, "its header is malformed", err);
	}
	if (!in->failed)
		framing->format = format;
	return true;
}

static unsigned object_kind(struct slice name)
{
	static const char *const names[] = {
		[BLOCK_TRACE] = "Trace",
		[BLOCK_EVENTS] = "EventBlock",
		[BLOCK_METADATA] = "MetadataBlock",
		[BLOCK_SEQUENCE_POINT] = "SPBlock",
		[BLOCK_STACKS] = "StackBlock",
	};
	if (starts_with(name, LITERAL("Microsoft.DotNet.Runtime.EventPipeFile")))
		return BLOCK_TRACE;
	for (unsigned kind = BLOCK_TRACE; kind < COUNT_OF(names); kind++)
		if (name.size == strlen(names[kind]) && !memcmp(name.data, names[kind], name.size))
			return kind;
	return BLOCK_SKIPPED;
}

// Reads up to the object's body, and gives the body's size.
static bool read_object_header(struct framing *framing, struct cursor *in, unsigned *kind_out,
			       uint32_t *size_out, struct profattach_error *err)
{
	const uint8_t *start = in->at;
	uint8_t begin = framing->format == 3 ? TAG_BEGIN : TAG_BEGIN_PRIVATE;
	bool tagged = cursor_u8(in) == begin;
	tagged &= cursor_u8(in) == begin;
	tagged &= cursor_u8(in) == TAG_NULL;
	uint32_t version = cursor_u32(in), oldest_reader = cursor_u32(in),
		 name_size = cursor_u32(in);
	if (!in->failed && (!tagged || name_size > OBJECT_NAME_MAX))
		return framing_damaged(framing, "no block starts there", err);
	*kind_out = object_kind(cursor_slice(in, name_size));
	tagged = cursor_u8(in) == TAG_END;
	if (in->failed)
		return true;
	if (!tagged || *kind_out == BLOCK_SKIPPED)
		return framing_damaged(framing, "a block is of no known type", err);

	if (*kind_out == BLOCK_TRACE) {
		bool netperf = framing->format == 3;
		if (netperf ? version != 3 : version != 4 && version != 5)
			return fail_version(framing, netperf ? "NetPerf" : "Nettrace", version,
					    version > 3, err);
		framing->format = version;
		*size_out = TRACE_OBJECT_SIZE;
		return true;
	}
	if (oldest_reader > OBJECT_BLOCK_VERSION)
		return fail_version(framing, "Nettrace with blocks of", version, true, err);
	*size_out = cursor_u32(in);
	if (*size_out > FRAMING_BLOCK_MAX)
		return framing_damaged(framing, "a block claims to be over 64 MiB", err);
	cursor_slice(in, -(framing->offset + (size_t)(in->at - start)) % OBJECT_ALIGNMENT);
	return true;
}

bool framing_next(struct framing *framing, struct slice in, struct block *block_out,
		  struct profattach_error *err)
{
	struct cursor at = cursor_over(in.data, in.size);
	struct block block = { .kind = BLOCK_SKIPPED };
	uint32_t body_size = 0;
	bool end_tag = false;
	if (!framing->format) {
		if (!read_stream_header(framing, &at, err))
			return false;
	} else if (framing->format == NETTRACE_VERSION) {
		uint32_t header = cursor_u32(&at);
		block.kind = header >> BLOCK_KIND_SHIFT;
		body_size = header & ((1 << BLOCK_KIND_SHIFT) - 1);
	} else if (in.size && *in.data == TAG_NULL) {
		block.kind = BLOCK_END;
		cursor_u8(&at);
	} else {
		end_tag = true;
		if (!read_object_header(framing, &at, &block.kind, &body_size, err))
			return false;
	}
	block.size = at.failed ? in.size + 1 : in.size - cursor_left(&at) + body_size + end_tag;
	block.body = cursor_part(&at, body_size);
	if (end_tag && block.size <= in.size && cursor_u8(&at) != TAG_END)
		return framing_damaged(framing, "a block does not end where it says", err);
	*block_out = block;
	return true;
}
