// Turns a metadata row into a tree of fields, and back.
#include "trigger/nettrace/schema.h"

enum {
	FIELD_ROW_MIN = 4 // Its size, an empty name and a type.
};

struct parser {
	struct arena *arena;
	enum schema_result result;
};

static void note(struct parser *parser, enum schema_result result)
{
	if (result > parser->result)
		parser->result = result;
}

static void *take(struct parser *parser, size_t size)
{
	void *memory = arena_take(parser->arena, size);
	if (!memory)
		note(parser, SCHEMA_NO_MEMORY);
	return memory;
}

static const char *parse_text(struct parser *parser, struct cursor *in)
{
	const char *text = arena_text(parser->arena, cursor_string(in));
	if (!text)
		note(parser, SCHEMA_NO_MEMORY);
	return text;
}

int32_t schema_fixed_size(const struct trace_field *field)
{
	static const int8_t sizes[] = {
		[FIELD_BOOL32] = 4,   [FIELD_UTF16] = 2,    [FIELD_I8] = 1,	   [FIELD_U8] = 1,
		[FIELD_I16] = 2,      [FIELD_U16] = 2,	    [FIELD_I32] = 4,	   [FIELD_U32] = 4,
		[FIELD_I64] = 8,      [FIELD_U64] = 8,	    [FIELD_F32] = 4,	   [FIELD_F64] = 8,
		[FIELD_DECIMAL] = 16, [FIELD_GUID] = 16,    [FIELD_DATE_TIME] = 8, [FIELD_UTF8] = 1,
		[FIELD_REL_LOC] = 4,  [FIELD_DATA_LOC] = 4, [FIELD_BOOL8] = 1,
	};
	if (field->type != FIELD_OBJECT && field->type != FIELD_FIXED_ARRAY)
		return sizes[field->type] ? sizes[field->type] : -1;
	uint64_t total = 0;
	for (uint32_t i = 0; i < field->child_count; i++) {
		int32_t size = schema_fixed_size(&field->children[i]);
		if (size < 0)
			return -1;
		total += (uint64_t)size;
	}
	if (field->type == FIELD_FIXED_ARRAY)
		total *= field->length;
	return total <= PAYLOAD_SIZE_MAX ? (int32_t)total : -1;
}

static void parse_fields(struct parser *parser, struct cursor *in, unsigned depth,
			 struct trace_field *object);

static void parse_type(struct parser *parser, struct cursor *in, unsigned depth,
		       struct trace_field *field)
{
	uint8_t code = cursor_u8(in);
	field->type = code;
	bool nests = code == FIELD_OBJECT || field_type_has_element(code);
	if (!field_type_is_known(code) || (nests && depth == METADATA_DEPTH_MAX)) {
		note(parser, SCHEMA_FOREIGN);
	} else if (code == FIELD_OBJECT) {
		parse_fields(parser, in, depth + 1, field);
	} else if (nests) {
		struct trace_field *element = take(parser, sizeof(*element));
		if (!element)
			return;
		element->name = "";
		field->children = element;
		field->child_count = 1;
		parse_type(parser, in, depth + 1, element);
		if (parser->result != SCHEMA_UNDERSTOOD)
			return;
		if (code == FIELD_FIXED_ARRAY)
			field->length = cursor_u16(in);
		else if (code != FIELD_ARRAY && schema_fixed_size(element) <= 0)
			note(parser, SCHEMA_MALFORMED);
	}
}

static void parse_fields(struct parser *parser, struct cursor *in, unsigned depth,
			 struct trace_field *object)
{
	uint16_t count = cursor_u16(in);
	if (count > cursor_left(in) / FIELD_ROW_MIN) {
		cursor_fail(in);
		return;
	}
	struct trace_field *fields = take(parser, count * sizeof(*fields));
	object->children = fields;
	object->child_count = count;
	for (uint16_t i = 0; i < count; i++) {
		struct cursor field = cursor_part(in, cursor_u16(in));
		if (parser->result != SCHEMA_UNDERSTOOD)
			continue;
		fields[i].name = parse_text(parser, &field);
		parse_type(parser, &field, depth, &fields[i]);
		if (field.failed)
			note(parser, SCHEMA_MALFORMED);
	}
}

static void parse_options(struct parser *parser, struct cursor in, struct metadata_options *options)
{
	while (cursor_left(&in)) {
		switch (cursor_u8(&in)) {
		case METADATA_OPCODE:
			options->opcode = cursor_u8(&in);
			break;
		case METADATA_KEYWORDS:
			options->keywords = cursor_u64(&in);
			break;
		case METADATA_KEY_VALUE:
			cursor_string(&in);
			__attribute__((fallthrough));
		case METADATA_MESSAGE:
		case METADATA_DESCRIPTION:
			cursor_string(&in);
			break;
		case METADATA_PROVIDER_GUID:
			cursor_copy(&in, &options->provider_guid, sizeof(options->provider_guid));
			break;
		case METADATA_LEVEL:
			options->level = cursor_u8(&in);
			break;
		case METADATA_VERSION:
			options->version = cursor_u8(&in);
			break;
		default:
			note(parser, SCHEMA_FOREIGN);
			return;
		}
	}
	if (in.failed)
		note(parser, SCHEMA_MALFORMED);
}

enum schema_result schema_parse(struct slice row, struct arena *arena,
				struct trace_metadata *metadata_out)
{
	struct parser parser = { arena, SCHEMA_UNDERSTOOD };
	struct cursor in = cursor_over(row.data, row.size);
	struct trace_metadata metadata = { .provider = parse_text(&parser, &in) };
	uint64_t id = cursor_varuint(&in);
	metadata.id = (uint32_t)id;
	metadata.name = parse_text(&parser, &in);

	struct trace_field all = { 0 };
	parse_fields(&parser, &in, 0, &all);
	if (parser.result == SCHEMA_UNDERSTOOD) {
		metadata.fields = all.children;
		metadata.field_count = all.child_count;
	}
	parse_options(&parser, cursor_part(&in, cursor_u16(&in)), &metadata.options);
	if (in.failed || id > UINT32_MAX)
		note(&parser, SCHEMA_MALFORMED);

	metadata.row_size = row.size;
	metadata.row = (const uint8_t *)arena_text(arena, row);
	if (!metadata.row)
		note(&parser, SCHEMA_NO_MEMORY);
	if (parser.result <= SCHEMA_FOREIGN)
		*metadata_out = metadata;
	return parser.result;
}

static void build_fields(struct metadata_builder *row, const struct trace_field *fields,
			 uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		const struct trace_field *field = &fields[i];
		metadata_name(row, field->name);
		for (; field_type_has_element(field->type); field = field->children)
			metadata_type(row, field->type, (uint16_t)field->length);
		metadata_type(row, field->type, 0);
		if (field->type == FIELD_OBJECT) {
			build_fields(row, field->children, field->child_count);
			metadata_object_end(row);
		}
	}
}

size_t schema_rebuild(const struct trace_metadata *metadata, const struct metadata_options *options,
		      uint8_t buffer[METADATA_ROW_MAX])
{
	struct metadata_builder row;
	metadata_begin(&row, buffer, METADATA_ROW_MAX, metadata->provider, metadata->id,
		       metadata->name);
	build_fields(&row, metadata->fields, metadata->field_count);
	return metadata_finish(&row, options);
}
