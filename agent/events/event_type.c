// Turns an event's description into a metadata row, and numbers the distinct rows.
#include "agent/events/event_type.h"
#include "common/buffers.h"
#include "common/metadata.h"
#include "common/scope.h"

#include <search.h>

static void *known_types;
static unsigned next_number = RECORD_TYPE_FIRST_EVENT;

static const uint8_t wire_types[] = {
	[PROFATTACH_TYPE_U8] = FIELD_U8,	   [PROFATTACH_TYPE_U16] = FIELD_U16,
	[PROFATTACH_TYPE_U32] = FIELD_U32,	   [PROFATTACH_TYPE_U64] = FIELD_U64,
	[PROFATTACH_TYPE_VARUINT] = FIELD_VARUINT, [PROFATTACH_TYPE_STR] = FIELD_UTF8,
	[PROFATTACH_TYPE_I8] = FIELD_I8,	   [PROFATTACH_TYPE_I16] = FIELD_I16,
	[PROFATTACH_TYPE_I32] = FIELD_I32,	   [PROFATTACH_TYPE_I64] = FIELD_I64,
	[PROFATTACH_TYPE_F32] = FIELD_F32,	   [PROFATTACH_TYPE_F64] = FIELD_F64,
	[PROFATTACH_TYPE_BOOL] = FIELD_BOOL32,	   [PROFATTACH_TYPE_PTR] = FIELD_U64,
	[PROFATTACH_TYPE_GUID] = FIELD_GUID,	   [PROFATTACH_TYPE_STR16] = FIELD_UTF16_STRING,
	[PROFATTACH_TYPE_STRUCT] = FIELD_OBJECT,
};

// The builder fails on too deep a nesting, which also ends a struct that contains itself.
static bool fields_describe(struct metadata_builder *row, const struct profattach_field *fields,
			    uint32_t count)
{
	if (count && !fields)
		return false;
	for (uint32_t i = 0; i < count; i++) {
		const struct profattach_field *field = &fields[i];
		uint32_t type = field->type & ~(uint32_t)PROFATTACH_TYPE_ARRAY;
		if (row->failed || !field->name || type >= COUNT_OF(wire_types) ||
		    !wire_types[type])
			return false;
		metadata_name(row, field->name);
		if (field->type & PROFATTACH_TYPE_ARRAY)
			metadata_type(row, FIELD_ARRAY, 0);
		if (type == PROFATTACH_TYPE_STR)
			metadata_type(row, FIELD_ARRAY, 0);
		metadata_type(row, wire_types[type], 0);
		if (type != PROFATTACH_TYPE_STRUCT)
			continue;
		if (!fields_describe(row, field->members, field->member_count))
			return false;
		metadata_object_end(row);
	}
	return true;
}

static int type_compare(const void *left, const void *right)
{
	const struct event_type *a = left, *b = right;
	if (a->row_size != b->row_size)
		return a->row_size < b->row_size ? -1 : 1;
	return memcmp(a->row, b->row, a->row_size);
}

static const struct event_type *type_add(const struct event_type *draft)
{
	if (next_number > RECORD_TYPE_MAX) {
		errno = ENOSPC;
		return NULL;
	}
	size_t size = sizeof(*draft) + draft->row_size, name_size = strlen(draft->name) + 1;
	struct event_type *type = malloc(size + name_size);
	if (!type)
		return NULL;
	memcpy(type, draft, size);
	type->name = memcpy((char *)type + size, draft->name, name_size);
	if (!tsearch(type, &known_types, type_compare)) {
		free(type);
		errno = ENOMEM;
		return NULL;
	}
	type->number = (uint16_t)next_number++;
	return type;
}

const struct event_type *event_type_intern(const char *provider, const struct guid *provider_guid,
					   const struct profattach_event_info *info)
{
	if (!info->name || info->level > UINT8_MAX || info->version > UINT8_MAX ||
	    info->opcode > UINT8_MAX) {
		errno = EINVAL;
		return NULL;
	}
	SCOPED_FREE struct event_type *draft = malloc(sizeof(*draft) + METADATA_ROW_MAX);
	if (!draft)
		return NULL;
	*draft = (struct event_type){ .level = (uint8_t)info->level,
				      .version = (uint8_t)info->version,
				      .id = info->id,
				      .keywords = info->keywords,
				      .name = info->name };
	struct metadata_options options = { .keywords = draft->keywords,
					    .level = draft->level,
					    .version = draft->version,
					    .opcode = (uint8_t)info->opcode,
					    .provider_guid = *provider_guid };
	struct metadata_builder row;
	metadata_begin(&row, draft->row, METADATA_ROW_MAX, provider, info->id, info->name);
	if (fields_describe(&row, info->fields, info->field_count))
		draft->row_size = metadata_finish(&row, &options);
	if (!draft->row_size) {
		errno = EINVAL;
		return NULL;
	}
	struct event_type *const *known = tfind(draft, &known_types, type_compare);
	return known ? *known : type_add(draft);
}
