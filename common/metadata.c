// Builds Nettrace 6 metadata rows, filling in sizes and counts as their scopes close.
#include "common/metadata.h"

#include "common/scope.h"
#include "common/varint.h"

#include <string.h>

enum scope_kind {
	SCOPE_FIELDS,	  // `at` is where their count goes.
	SCOPE_FIELD,	  // `at` is where its size goes.
	SCOPE_ARRAY,	  // Any type with an element, but the next.
	SCOPE_FIXED_ARRAY // Its count follows its element type.
};

static void put(struct metadata_builder *row, const void *data, size_t size)
{
	if (size > row->capacity - row->size)
		row->failed = true;
	if (row->failed)
		return;
	memcpy(row->data + row->size, data, size);
	row->size += size;
}

static void put_u8(struct metadata_builder *row, uint8_t value)
{
	put(row, &value, sizeof(value));
}

static void put_u16(struct metadata_builder *row, uint16_t value)
{
	put(row, &value, sizeof(value));
}

static void put_varint(struct metadata_builder *row, uint64_t value)
{
	uint8_t bytes[VARINT_MAX];
	put(row, bytes, (size_t)(varint_put(bytes, value) - bytes));
}

static void put_text(struct metadata_builder *row, const char *text)
{
	size_t size = strlen(text);
	put_varint(row, size);
	put(row, text, size);
}

static void patch(struct metadata_builder *row, size_t at, uint16_t value)
{
	if (!row->failed)
		memcpy(row->data + at, &value, sizeof(value));
}

static void patch_size(struct metadata_builder *row, size_t at)
{
	patch(row, at, (uint16_t)(row->size - at - sizeof(uint16_t)));
}

static void scope_open(struct metadata_builder *row, enum scope_kind kind, uint16_t count)
{
	if (row->depth == COUNT_OF(row->scopes))
		row->failed = true;
	if (row->failed)
		return;
	row->scopes[row->depth++] = (struct metadata_scope){ (uint16_t)row->size, count, kind };
	if (kind == SCOPE_FIELDS || kind == SCOPE_FIELD)
		put_u16(row, 0);
}

// Whether a name may come next, as opposed to a type. False after a failure.
static bool among_fields(const struct metadata_builder *row)
{
	return !row->failed && row->scopes[row->depth - 1].kind == SCOPE_FIELDS;
}

static void field_close(struct metadata_builder *row)
{
	while (!row->failed && !among_fields(row)) {
		const struct metadata_scope *scope = &row->scopes[--row->depth];
		if (scope->kind == SCOPE_FIXED_ARRAY)
			put_u16(row, scope->count);
		else if (scope->kind == SCOPE_FIELD)
			patch_size(row, scope->at);
	}
}

static unsigned nesting(const struct metadata_builder *row)
{
	unsigned count = 0;
	for (unsigned i = 1; i < row->depth; i++)
		count += row->scopes[i].kind != SCOPE_FIELD;
	return count;
}

void metadata_begin(struct metadata_builder *row, void *buffer, size_t capacity,
		    const char *provider, uint32_t event_id, const char *event_name)
{
	*row = (struct metadata_builder){
		.data = buffer,
		.capacity = capacity < METADATA_ROW_MAX ? capacity : METADATA_ROW_MAX,
	};
	put_text(row, provider);
	put_varint(row, event_id);
	put_text(row, event_name);
	scope_open(row, SCOPE_FIELDS, 0);
}

void metadata_name(struct metadata_builder *row, const char *name)
{
	row->failed = !among_fields(row);
	if (row->failed)
		return;
	struct metadata_scope *fields = &row->scopes[row->depth - 1];
	patch(row, fields->at, ++fields->count);
	scope_open(row, SCOPE_FIELD, 0);
	put_text(row, name);
}

void metadata_type(struct metadata_builder *row, enum field_type type, uint16_t count)
{
	bool nests = type == FIELD_OBJECT || field_type_has_element(type);
	if (among_fields(row) || !field_type_is_known(type) ||
	    (nests && nesting(row) == METADATA_DEPTH_MAX))
		row->failed = true;
	put_u8(row, type);
	if (!nests)
		field_close(row);
	else if (type == FIELD_OBJECT)
		scope_open(row, SCOPE_FIELDS, 0);
	else
		scope_open(row, type == FIELD_FIXED_ARRAY ? SCOPE_FIXED_ARRAY : SCOPE_ARRAY, count);
}

void metadata_field(struct metadata_builder *row, const char *name, enum field_type type)
{
	metadata_name(row, name);
	metadata_type(row, type, 0);
}

void metadata_array(struct metadata_builder *row, const char *name, enum field_type element)
{
	metadata_field(row, name, FIELD_ARRAY);
	metadata_type(row, element, 0);
}

void metadata_object_end(struct metadata_builder *row)
{
	row->failed = !among_fields(row) || row->depth == 1;
	if (row->failed)
		return;
	row->depth--;
	field_close(row);
}

static void put_option(struct metadata_builder *row, enum metadata_option kind, bool present,
		       const void *value, size_t size)
{
	if (!present)
		return;
	put_u8(row, kind);
	put(row, value, size);
}

size_t metadata_finish(struct metadata_builder *row, const struct metadata_options *options)
{
	if (row->failed || row->depth != 1)
		return 0;
	size_t at = row->size;
	put_u16(row, 0);
	if (options) {
		put_option(row, METADATA_OPCODE, options->opcode, &options->opcode, 1);
		put_option(row, METADATA_KEYWORDS, options->keywords, &options->keywords,
			   sizeof(options->keywords));
		put_option(row, METADATA_LEVEL, options->level, &options->level, 1);
		put_option(row, METADATA_VERSION, options->version, &options->version, 1);
		put_option(row, METADATA_PROVIDER_GUID, !guid_is_zero(&options->provider_guid),
			   &options->provider_guid, sizeof(options->provider_guid));
	}
	patch_size(row, at);
	return row->failed ? 0 : row->size;
}
