// Walks a payload along its description.
#include "trigger/nettrace/payload.h"

#include "trigger/nettrace/schema.h"

#include <inttypes.h>
#include <time.h>
#include <unistr.h>

enum {
	// Arrays of empty objects take no bytes, so the payload's size alone does not bound the
	// work.
	VALUES_PER_BYTE = 2 * METADATA_DEPTH_MAX,
	VALUES_FREE = 1024,

	DECIMAL_SCALE_MAX = 28,
	TEXT_SIZE = 64,
};

struct walk {
	payload_visitor *visit;
	void *context;
	struct bytes *scratch;
	const struct trace_event *event;
	uint64_t values_left;
};

void payload_append_utf16(struct bytes *out, struct slice utf16)
{
	enum {
		UTF8_PER_UNIT_MAX = 3,
		CHARACTER_MAX = 4
	};
	size_t count = utf16.size / sizeof(uint16_t);
	uint8_t *at = bytes_reserve(out, count * UTF8_PER_UNIT_MAX + 1);
	if (!at)
		return;
	// The units are not aligned, so they are copied out a character at a time.
	for (size_t i = 0; i < count;) {
		uint16_t units[2];
		memcpy(units, utf16.data + i * sizeof(*units), sizeof(*units));
		if (units[0] < 0x80) {
			*at++ = (uint8_t)units[0];
			i++;
			continue;
		}
		size_t available = count - i < COUNT_OF(units) ? 1 : COUNT_OF(units);
		memcpy(units, utf16.data + i * sizeof(*units), available * sizeof(*units));
		ucs4_t code;
		int used = u16_mbtoucr(&code, units, available);
		i += used < 0 ? 1 : (size_t)used;
		at += u8_uctomb(at, used < 0 ? 0xfffd : code, CHARACTER_MAX);
	}
	*at = 0;
	out->size = (size_t)(at - out->data);
}

static bool format_file_time(uint64_t ticks, char text[TEXT_SIZE])
{
	const uint64_t ticks_per_s = 10000000, seconds_before_1970 = 11644473600;
	time_t seconds = (time_t)(ticks / ticks_per_s - seconds_before_1970);
	struct tm utc;
	if (!gmtime_r(&seconds, &utc))
		return false;
	size_t size = strftime(text, TEXT_SIZE, "%FT%T", &utc);
	snprintf(text + size, TEXT_SIZE - size, ".%07" PRIu64 "Z", ticks % ticks_per_s);
	return true;
}

// A sign and a scale, then a 96-bit integer with its high part first.
static bool format_decimal(struct cursor *in, char text[TEXT_SIZE])
{
	cursor_u16(in);
	unsigned scale = cursor_u8(in), negative = cursor_u8(in) & 0x80;
	unsigned __int128 digits = (unsigned __int128)cursor_u32(in) << 64;
	digits |= cursor_u64(in);
	if (scale > DECIMAL_SCALE_MAX)
		return false;
	char *at = text + TEXT_SIZE;
	*--at = 0;
	for (unsigned place = 0; digits || place <= scale; place++, digits /= 10) {
		if (place && place == scale)
			*--at = '.';
		*--at = (char)('0' + digits % 10);
	}
	if (negative)
		*--at = '-';
	memmove(text, at, strlen(at) + 1);
	return true;
}

static bool read_formatted(struct cursor *in, enum field_type type, char text[TEXT_SIZE])
{
	if (type == FIELD_DECIMAL)
		return format_decimal(in, text);
	if (type == FIELD_DATE_TIME)
		return format_file_time(cursor_u64(in), text);
	struct guid guid;
	cursor_copy(in, &guid, sizeof(guid));
	guid_format(&guid, text);
	return true;
}

static bool emit(struct walk *walk, struct cursor *in, const struct payload_value *value)
{
	if (!walk->values_left)
		cursor_fail(in);
	if (in->failed)
		return false;
	walk->values_left--;
	walk->visit(walk->context, value);
	return true;
}

static void emit_text(struct walk *walk, struct cursor *in, struct payload_value *value,
		      struct slice units, enum field_type unit)
{
	value->kind = PAYLOAD_TEXT;
	value->text = units;
	if (unit == FIELD_UTF16) {
		walk->scratch->size = 0;
		payload_append_utf16(walk->scratch, units);
		if (walk->scratch->failed)
			cursor_fail(in);
		value->text = (struct slice){ walk->scratch->data, walk->scratch->size };
	}
	emit(walk, in, value);
}

static void walk_value(struct walk *walk, struct cursor *in, const struct trace_field *field,
		       const char *name);

// Text in a field of fixed size, or at a location, ends at its first zero.
static struct slice before_zero(struct slice units, enum field_type unit)
{
	struct cursor in = cursor_over(units.data, units.size);
	if (unit == FIELD_UTF8)
		return (struct slice){ units.data, strnlen((const char *)units.data, units.size) };
	struct slice text = cursor_utf16(&in);
	return in.failed ? units : text;
}

static void walk_elements(struct walk *walk, struct cursor *in, struct payload_value *value,
			  uint32_t count)
{
	const struct trace_field *array = value->field, *element = array->children;
	if (element->type == FIELD_UTF8 || element->type == FIELD_UTF16) {
		struct slice units = cursor_slice(in, count * (uint64_t)schema_fixed_size(element));
		if (array->type != FIELD_ARRAY)
			units = before_zero(units, element->type);
		emit_text(walk, in, value, units, element->type);
		return;
	}
	value->kind = PAYLOAD_ARRAY;
	value->unsigned_value = count;
	if (!emit(walk, in, value))
		return;
	for (uint32_t i = 0; i < count && !in->failed; i++)
		walk_value(walk, in, element, NULL);
	walk->visit(walk->context, &(struct payload_value){ PAYLOAD_ARRAY_END, NULL, array });
}

static void walk_located(struct walk *walk, struct cursor *in, struct payload_value *value)
{
	size_t offset = cursor_u16(in), size = cursor_u16(in);
	struct cursor from = payload_cursor(walk->event);
	if (value->field->type == FIELD_REL_LOC)
		from.at = in->at;
	cursor_slice(&from, offset);
	struct cursor elements = cursor_part(&from, size);
	// Locations may overlap, so their bytes count as work too.
	elements.failed |= in->failed || size > walk->values_left;
	if (!elements.failed)
		walk->values_left -= size;
	walk_elements(walk, &elements, value, size / schema_fixed_size(value->field->children));
	if (elements.failed)
		cursor_fail(in);
}

// False for a type that is no number.
static inline __attribute__((always_inline)) bool read_number(struct cursor *in,
							      struct payload_value *value)
{
#define NUMBER(type, kind_of, member, reading)                                                     \
	case type:                                                                                 \
		value->kind = kind_of;                                                             \
		value->member = reading;                                                           \
		return true
	union {
		uint32_t bits;
		float real;
	} single;
	switch (value->field->type) {
		NUMBER(FIELD_U8, PAYLOAD_UNSIGNED, unsigned_value, cursor_u8(in));
		NUMBER(FIELD_U16, PAYLOAD_UNSIGNED, unsigned_value, cursor_u16(in));
		NUMBER(FIELD_U32, PAYLOAD_UNSIGNED, unsigned_value, cursor_u32(in));
		NUMBER(FIELD_U64, PAYLOAD_UNSIGNED, unsigned_value, cursor_u64(in));
		NUMBER(FIELD_VARUINT, PAYLOAD_UNSIGNED, unsigned_value, cursor_varuint(in));
		NUMBER(FIELD_I8, PAYLOAD_SIGNED, signed_value, (int64_t)(int8_t)cursor_u8(in));
		NUMBER(FIELD_I16, PAYLOAD_SIGNED, signed_value, (int16_t)cursor_u16(in));
		NUMBER(FIELD_I32, PAYLOAD_SIGNED, signed_value, (int32_t)cursor_u32(in));
		NUMBER(FIELD_I64, PAYLOAD_SIGNED, signed_value, (int64_t)cursor_u64(in));
		NUMBER(FIELD_VARINT, PAYLOAD_SIGNED, signed_value, cursor_varint(in));
		NUMBER(FIELD_BOOL8, PAYLOAD_BOOL, unsigned_value, cursor_u8(in) != 0);
		NUMBER(FIELD_BOOL32, PAYLOAD_BOOL, unsigned_value, cursor_u32(in) != 0);
		NUMBER(FIELD_F64, PAYLOAD_DOUBLE, unsigned_value, cursor_u64(in));
	case FIELD_F32:
		single.bits = cursor_u32(in);
		value->kind = PAYLOAD_FLOAT;
		value->real = single.real;
		return true;
	default:
		return false;
	}
}

static void walk_fields(struct walk *walk, struct cursor *in, const struct trace_field *fields,
			uint32_t count);

static void walk_other(struct walk *walk, struct cursor *in, struct payload_value *value)
{
	const struct trace_field *field = value->field;
	char text[TEXT_SIZE] = "";
	switch (field->type) {
	case FIELD_OBJECT:
		value->kind = PAYLOAD_OBJECT;
		if (!emit(walk, in, value))
			break;
		walk_fields(walk, in, field->children, field->child_count);
		walk->visit(walk->context,
			    &(struct payload_value){ PAYLOAD_OBJECT_END, NULL, field });
		break;
	case FIELD_ARRAY:
		walk_elements(walk, in, value, cursor_u16(in));
		break;
	case FIELD_FIXED_ARRAY:
		walk_elements(walk, in, value, field->length);
		break;
	case FIELD_REL_LOC:
	case FIELD_DATA_LOC:
		walk_located(walk, in, value);
		break;
	case FIELD_UTF8:
	case FIELD_UTF16:
		emit_text(walk, in, value, cursor_slice(in, schema_fixed_size(field)), field->type);
		break;
	case FIELD_UTF16_STRING:
		emit_text(walk, in, value, cursor_utf16(in), FIELD_UTF16);
		break;
	default:
		if (!read_formatted(in, field->type, text))
			cursor_fail(in);
		emit_text(walk, in, value, (struct slice){ (uint8_t *)text, strlen(text) },
			  FIELD_UTF8);
	}
}

static void walk_value(struct walk *walk, struct cursor *in, const struct trace_field *field,
		       const char *name)
{
	struct payload_value value = { .name = name, .field = field };
	if (read_number(in, &value))
		emit(walk, in, &value);
	else
		walk_other(walk, in, &value);
}

static void walk_fields(struct walk *walk, struct cursor *in, const struct trace_field *fields,
			uint32_t count)
{
	for (uint32_t i = 0; i < count && !in->failed; i++)
		walk_value(walk, in, &fields[i], fields[i].name);
}

bool payload_visit(const struct trace_event *event, payload_visitor *visit, void *context,
		   struct bytes *scratch)
{
	const struct trace_field *fields = event->metadata->fields;
	uint32_t count = event->metadata->field_count;
	// Most payloads are numbers alone, and those need nothing that lives in memory.
	struct cursor numbers = payload_cursor(event);
	for (; count; count--, fields++) {
		struct payload_value value;
		value.name = fields->name;
		value.field = fields;
		if (!read_number(&numbers, &value))
			break;
		if (numbers.failed)
			return false;
		visit(context, &value);
	}
	if (!count)
		return true;
	struct cursor in = { numbers.at, numbers.end };
	struct walk walk = { visit, context, scratch, event,
			     VALUES_FREE + (uint64_t)VALUES_PER_BYTE * event->payload_size };
	walk_fields(&walk, &in, fields, count);
	return !in.failed;
}
