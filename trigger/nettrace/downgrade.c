// Converts the types that only Nettrace 6 has into older ones.
#include "trigger/nettrace/downgrade.h"

#include <unistr.h>

enum {
	TAG_OPCODE = 1,
	TAG_FIELDS = 2, // The later layout of fields, which alone can describe arrays.
};

void downgrade_append_text(struct bytes *out, const char *text, size_t size)
{
	for (size_t at = 0; at < size && text[at];) {
		ucs4_t code;
		uint16_t units[2];
		at += (size_t)u8_mbtouc(&code, (const uint8_t *)text + at, size - at);
		bytes_append(out, units, (size_t)u16_uctomb(units, code, 2) * sizeof(*units));
	}
	BYTES_APPEND(out, uint16_t, 0);
}

static bool is_text(const struct trace_field *field)
{
	enum field_type unit =
		field_type_has_element(field->type) ? field->children->type : field->type;
	return unit == FIELD_UTF8 || unit == FIELD_UTF16;
}

// Whether a payload with these fields can go as it is.
static bool are_old(const struct trace_field *fields, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (fields[i].type > FIELD_ARRAY ||
		    !are_old(fields[i].children, fields[i].child_count))
			return false;
	return true;
}

// A field's type in a converted payload, which has as text whatever payload_visit gives as text.
static enum field_type converted_type(const struct trace_field *field)
{
	if (is_text(field))
		return FIELD_UTF16_STRING;
	switch (field->type) {
	case FIELD_DECIMAL:
	case FIELD_DATE_TIME:
		return FIELD_UTF16_STRING;
	case FIELD_VARINT:
		return FIELD_I64;
	case FIELD_VARUINT:
		return FIELD_U64;
	case FIELD_BOOL8:
		return FIELD_BOOL32;
	default:
		return field_type_has_element(field->type) ? FIELD_ARRAY : field->type;
	}
}

struct description {
	struct bytes *out;
	bool converted, tagged;
	bool has_array;
};

static void size_patch(struct bytes *out, size_t at, size_t uncounted)
{
	uint32_t size = (uint32_t)(out->size - at - uncounted);
	if (!out->failed)
		memcpy(out->data + at, &size, sizeof(size));
}

static void describe_fields(struct description *description, const struct trace_field *fields,
			    uint32_t count);

static void describe_type(struct description *description, const struct trace_field *field)
{
	enum field_type type = description->converted ? converted_type(field) : field->type;
	BYTES_APPEND(description->out, uint32_t, type);
	description->has_array |= type == FIELD_ARRAY;
	if (type == FIELD_ARRAY)
		describe_type(description, field->children);
	else if (type == FIELD_OBJECT)
		describe_fields(description, field->children, field->child_count);
}

static void describe_fields(struct description *description, const struct trace_field *fields,
			    uint32_t count)
{
	struct bytes *out = description->out;
	BYTES_APPEND(out, uint32_t, count);
	for (uint32_t i = 0; i < count; i++) {
		size_t start = out->size;
		if (description->tagged) {
			BYTES_APPEND(out, uint32_t, 0);
			downgrade_append_string(out, fields[i].name);
			describe_type(description, &fields[i]);
			size_patch(out, start, 0);
		} else {
			describe_type(description, &fields[i]);
			downgrade_append_string(out, fields[i].name);
		}
	}
}

void downgrade_append_metadata(struct bytes *out, uint32_t id,
			       const struct trace_metadata *metadata)
{
	BYTES_APPEND(out, uint32_t, id);
	downgrade_append_string(out, metadata->provider);
	BYTES_APPEND(out, uint32_t, metadata->id);
	downgrade_append_string(out, metadata->name);
	BYTES_APPEND(out, uint64_t, metadata->options.keywords);
	BYTES_APPEND(out, uint32_t, metadata->options.version);
	BYTES_APPEND(out, uint32_t, metadata->options.level);

	size_t fields_at = out->size;
	struct description description = { out, !are_old(metadata->fields, metadata->field_count) };
	describe_fields(&description, metadata->fields, metadata->field_count);
	if (description.has_array) {
		out->size = fields_at;
		BYTES_APPEND(out, uint32_t, 0);
		size_t tag_at = out->size;
		BYTES_APPEND(out, uint32_t, 0);
		BYTES_APPEND(out, uint8_t, TAG_FIELDS);
		description.tagged = true;
		describe_fields(&description, metadata->fields, metadata->field_count);
		size_patch(out, tag_at, sizeof(uint32_t) + sizeof(uint8_t));
	}
	if (metadata->options.opcode) {
		BYTES_APPEND(out, uint32_t, sizeof(uint8_t));
		BYTES_APPEND(out, uint8_t, TAG_OPCODE);
		BYTES_APPEND(out, uint8_t, metadata->options.opcode);
	}
}

static size_t integer_size(enum field_type type)
{
	if (type == FIELD_BOOL32)
		return sizeof(uint32_t);
	// The codes run signed, unsigned, from 8 bits up to 64.
	return (size_t)1 << ((type - FIELD_I8) / 2);
}

static void convert_value(void *context, const struct payload_value *value)
{
	struct bytes *out = context;
	switch (value->kind) {
	case PAYLOAD_BOOL:
	case PAYLOAD_SIGNED:
	case PAYLOAD_UNSIGNED:
		bytes_append(out, &value->unsigned_value,
			     integer_size(converted_type(value->field)));
		break;
	case PAYLOAD_FLOAT:
		BYTES_APPEND(out, float, (float)value->real);
		break;
	case PAYLOAD_DOUBLE:
		BYTES_APPEND(out, double, value->real);
		break;
	case PAYLOAD_TEXT:
		if (value->field->type == FIELD_GUID) {
			char text[GUID_TEXT_SIZE];
			struct guid guid = { 0 };
			(void)snprintf(text, sizeof(text), "%.*s", (int)value->text.size,
				       value->text.data);
			(void)guid_parse(text, &guid);
			bytes_append(out, &guid, sizeof(guid));
		} else {
			downgrade_append_text(out, (const char *)value->text.data,
					      value->text.size);
		}
		break;
	case PAYLOAD_ARRAY:
		BYTES_APPEND(out, uint16_t, (uint16_t)value->unsigned_value);
		break;
	default:
		break;
	}
}

bool downgrade_payload(const struct trace_event *event, struct bytes *converted,
		       struct bytes *scratch, struct slice *payload_out)
{
	*payload_out = (struct slice){ event->payload, event->payload_size };
	if (are_old(event->metadata->fields, event->metadata->field_count))
		return true;
	converted->size = 0;
	bool whole = payload_visit(event, convert_value, converted, scratch);
	*payload_out = (struct slice){ converted->data, converted->size };
	return whole && !converted->failed && converted->size <= PAYLOAD_SIZE_MAX;
}
