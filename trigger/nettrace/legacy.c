// Reads the two layouts that field descriptions had before version 6.
#include "trigger/nettrace/legacy.h"

#include "trigger/nettrace/payload.h"
#include "trigger/nettrace/runtime_events.h"

enum tag {
	TAG_OPCODE = 1,
	TAG_SIZED_FIELDS = 2, // Version 5: each field has its size, and its name before its type.
};

struct converter {
	struct metadata_builder row;
	struct bytes text;
};

static const char *read_text(struct bytes *text, struct cursor *in)
{
	text->size = 0;
	payload_append_utf16(text, cursor_utf16(in));
	if (text->failed)
		cursor_fail(in);
	return text->failed ? "" : (const char *)text->data;
}

static uint32_t read_type(struct converter *converter, struct cursor *in, uint32_t last_known)
{
	uint32_t type = cursor_u32(in);
	if (type > last_known || !field_type_is_known(type))
		cursor_fail(in);
	else
		metadata_type(&converter->row, type, 0);
	if (converter->row.failed)
		cursor_fail(in);
	return in->failed ? 0 : type;
}

static void convert_sized_fields(struct converter *converter, struct cursor *in)
{
	for (uint32_t count = cursor_u32(in); count && !in->failed; count--) {
		struct cursor field = cursor_part(in, (uint64_t)cursor_u32(in) - sizeof(uint32_t));
		metadata_name(&converter->row, read_text(&converter->text, &field));
		uint32_t type;
		do
			type = read_type(converter, &field, FIELD_ARRAY);
		while (type == FIELD_ARRAY);
		if (type == FIELD_OBJECT) {
			convert_sized_fields(converter, &field);
			metadata_object_end(&converter->row);
		}
		if (field.failed)
			cursor_fail(in);
	}
}

static void skip_type(struct cursor *in, unsigned depth)
{
	if (cursor_u32(in) != FIELD_OBJECT)
		return;
	if (depth == METADATA_DEPTH_MAX)
		cursor_fail(in);
	for (uint32_t count = cursor_u32(in); count && !in->failed; count--) {
		skip_type(in, depth + 1);
		cursor_utf16(in);
	}
}

// Here a field's name follows its type, and so an object's follows all of its fields.
static void convert_fields(struct converter *converter, struct cursor *in)
{
	for (uint32_t count = cursor_u32(in); count && !in->failed; count--) {
		struct cursor type = *in;
		skip_type(in, 0);
		metadata_name(&converter->row, read_text(&converter->text, in));
		if (read_type(converter, &type, FIELD_UTF16_STRING) == FIELD_OBJECT) {
			convert_fields(converter, &type);
			metadata_object_end(&converter->row);
		}
		if (type.failed)
			cursor_fail(in);
	}
}

size_t legacy_metadata_convert(struct slice payload, uint32_t pointer_size, uint32_t *id_out,
			       uint8_t row_out[METADATA_ROW_MAX])
{
	SCOPED_BYTES struct bytes provider_text = { 0 }, name_text = { 0 };
	struct cursor in = cursor_over(payload.data, payload.size);
	*id_out = cursor_u32(&in);
	const char *provider = read_text(&provider_text, &in);
	uint32_t event_id = cursor_u32(&in);
	const char *name = read_text(&name_text, &in);
	struct metadata_options options = { .keywords = cursor_u64(&in) };
	options.version = (uint8_t)cursor_u32(&in);
	options.level = (uint8_t)cursor_u32(&in);
	if (in.failed)
		return 0;

	const struct runtime_event *known = runtime_event_find(provider, event_id, name);
	struct converter converter = { 0 };
	metadata_begin(&converter.row, row_out, METADATA_ROW_MAX, provider, event_id,
		       known ? known->name : name);
	const struct metadata_builder bare = converter.row;
	convert_fields(&converter, &in);
	bool understood = !in.failed;
	while (cursor_left(&in)) {
		uint32_t size = cursor_u32(&in);
		uint8_t tag = cursor_u8(&in);
		struct cursor value = cursor_part(&in, size);
		if (tag == TAG_OPCODE) {
			options.opcode = cursor_u8(&value);
		} else if (tag == TAG_SIZED_FIELDS) {
			converter.row = bare;
			convert_sized_fields(&converter, &value);
			understood = !value.failed;
		}
	}
	bytes_release(&converter.text);

	size_t size = 0;
	if (understood && converter.row.size > bare.size)
		size = metadata_finish(&converter.row, &options);
	if (size)
		return size;
	metadata_begin(&converter.row, row_out, METADATA_ROW_MAX, provider, event_id,
		       known ? known->name : name);
	if (known)
		runtime_event_describe(known, options.version, pointer_size, &converter.row);
	return metadata_finish(&converter.row, &options);
}
