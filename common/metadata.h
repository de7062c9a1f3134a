// Builds a Nettrace 6 metadata row, from its provider name on, in the caller's memory.
//
//	struct metadata_builder row;
//	metadata_begin(&row, buffer, sizeof(buffer), "Acme-Shop", 1, "order_placed");
//	metadata_field(&row, "id", FIELD_U64);
//	metadata_array(&row, "item", FIELD_UTF8);
//	metadata_array(&row, "lines", FIELD_OBJECT);
//	metadata_field(&row, "price", FIELD_F64);
//	metadata_object_end(&row);
//	size_t size = metadata_finish(&row, &(struct metadata_options){ .level = 4 });
//
// The first failure sticks, and metadata_finish reports it. Signal-safe.
#pragma once

#include "common/guid.h"

#include <stddef.h>

// Nettrace's type codes. Values are little-endian and unpadded.
enum field_type {
	FIELD_OBJECT = 1, // Its fields, one after another.
	FIELD_BOOL32 = 3,
	FIELD_UTF16 = 4, // One code unit.
	FIELD_I8 = 5,
	FIELD_U8 = 6,
	FIELD_I16 = 7,
	FIELD_U16 = 8,
	FIELD_I32 = 9,
	FIELD_U32 = 10,
	FIELD_I64 = 11,
	FIELD_U64 = 12,
	FIELD_F32 = 13,
	FIELD_F64 = 14,
	FIELD_DECIMAL = 15,   // .NET's 16-byte decimal.
	FIELD_DATE_TIME = 16, // A FILETIME, as .NET writes it and TraceEvent reads it.
	FIELD_GUID = 17,
	FIELD_UTF16_STRING = 18, // Code units up to a zero one.
	FIELD_ARRAY = 19,	 // A u16 count, then the elements.
	FIELD_VARINT = 20,	 // Zigzag.
	FIELD_VARUINT = 21,
	FIELD_FIXED_ARRAY = 22,
	FIELD_UTF8 = 23,     // One code unit. An array of them is a string.
	FIELD_REL_LOC = 24,  // u16 offset from the end of this field, u16 size in bytes.
	FIELD_DATA_LOC = 25, // u16 offset from the start of the payload, u16 size in bytes.
	FIELD_BOOL8 = 26,
};

// What may follow the fields of a row.
enum metadata_option {
	METADATA_OPCODE = 1,
	METADATA_KEYWORDS = 3,
	METADATA_MESSAGE = 4,
	METADATA_DESCRIPTION = 5,
	METADATA_KEY_VALUE = 6,
	METADATA_PROVIDER_GUID = 7,
	METADATA_LEVEL = 8,
	METADATA_VERSION = 9,
};

enum {
	METADATA_ROW_MAX = 65530, // With its id, a row must fit a 16-bit size.
	METADATA_DEPTH_MAX = 16,  // Objects and arrays within one another.
	PAYLOAD_SIZE_MAX = 65535, // TraceEvent cannot decode more.
};

// Zeroes are left out of the row.
struct metadata_options {
	uint64_t keywords;
	uint8_t level, version, opcode;
	struct guid provider_guid;
};

struct metadata_builder {
	uint8_t *data;
	size_t size, capacity;
	bool failed;
	unsigned depth;
	// What is still open: the row's own fields, then each field, array and object within.
	struct metadata_scope {
		uint16_t at, count;
		uint8_t kind;
	} scopes[2 * METADATA_DEPTH_MAX + 2];
};

// Texts are UTF-8.
void metadata_begin(struct metadata_builder *row, void *buffer, size_t capacity,
		    const char *provider, uint32_t event_id, const char *event_name);

// Wherever a type is FIELD_OBJECT, the fields up to metadata_object_end are that object's.
void metadata_field(struct metadata_builder *row, const char *name, enum field_type type);
void metadata_array(struct metadata_builder *row, const char *name, enum field_type element);
void metadata_object_end(struct metadata_builder *row);

// The general form, for arrays of arrays and the like: a name, then types from the outermost in,
// until one that has no element. `count` matters to FIELD_FIXED_ARRAY alone.
void metadata_name(struct metadata_builder *row, const char *name);
void metadata_type(struct metadata_builder *row, enum field_type type, uint16_t count);

// The size of the row, or 0 when it does not fit or is malformed. `options` may be NULL.
size_t metadata_finish(struct metadata_builder *row, const struct metadata_options *options);

static inline bool field_type_has_element(enum field_type type)
{
	return type == FIELD_ARRAY || type == FIELD_FIXED_ARRAY || type == FIELD_REL_LOC ||
	       type == FIELD_DATA_LOC;
}

static inline bool field_type_is_known(unsigned code)
{
	return code == FIELD_OBJECT || (code >= FIELD_BOOL32 && code <= FIELD_BOOL8);
}
