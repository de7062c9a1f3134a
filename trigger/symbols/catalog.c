// Decodes notes into tables. Any of them may refer to an id that is defined later, or never.
#include "trigger/symbols/catalog.h"

#include "trigger/base/json.h"
#include "trigger/symbols/elf_file.h"

#include <ctype.h>

struct place {
	uint64_t address;
	uint32_t mapping, depth;
};

static void table_release(struct catalog_table *table)
{
	intern_release(&table->keys);
	bytes_release(&table->values);
}

// The key's number from 1, with a zeroed value if it is new. 0 when out of memory.
static uint32_t table_number(struct catalog_table *table, const void *key, size_t key_size,
			     size_t value_size)
{
	if (!bytes_reserve(&table->values, value_size))
		return 0;
	uint32_t number = intern_add(&table->keys, key, key_size);
	if (number == table->values.size / value_size)
		(void)bytes_extend(&table->values, value_size);
	return number + 1;
}

static uint32_t table_put(struct catalog_table *table, const void *key, size_t key_size,
			  const void *value, size_t value_size)
{
	uint32_t number = table_number(table, key, key_size, value_size);
	if (number)
		memcpy(table->values.data + (number - 1) * value_size, value, value_size);
	return number;
}

static const void *table_get(const struct catalog_table *table, const void *key, size_t key_size,
			     size_t value_size)
{
	uint32_t number = intern_find(&table->keys, key, key_size);
	return number == INTERN_NONE ? NULL : table->values.data + number * value_size;
}

#define TABLE_PUT(table, key, value) table_put(table, &(key), sizeof(key), &(value), sizeof(value))
#define TABLE_GET(table, key, type)                                                                \
	(const type *)table_get(table, &(key), sizeof(key), sizeof(type))

void catalog_release(struct catalog *catalog)
{
	intern_release(&catalog->texts);
	table_release(&catalog->mappings);
	table_release(&catalog->metadata);
	table_release(&catalog->text_ids);
	table_release(&catalog->locations);
	spans_release(&catalog->symbols);
	spans_release(&catalog->unnamed);
}

// From 1, so that 0 is "".
static uint32_t text_read(struct catalog *catalog, struct cursor *payload)
{
	struct slice text = cursor_utf8(payload);
	return intern_add(&catalog->texts, text.data, text.size) + 1;
}

static uint32_t mapping_id_read(struct catalog *catalog, struct cursor *payload)
{
	uint64_t id = cursor_varuint(payload);
	return table_number(&catalog->mappings, &id, sizeof(id), sizeof(struct catalog_mapping));
}

static uint32_t mapping_read(struct catalog *catalog, struct cursor payload)
{
	uint64_t id = cursor_varuint(&payload);
	struct catalog_mapping mapping = { .start = cursor_varuint(&payload) };
	mapping.end = cursor_varuint(&payload);
	mapping.offset = cursor_varuint(&payload);
	mapping.path = text_read(catalog, &payload);
	mapping.metadata_id = cursor_varuint(&payload);
	return payload.failed ? 0 : TABLE_PUT(&catalog->mappings, id, mapping);
}

static const char *json_text(json_object *object, const char *key)
{
	const char *text = json_object_get_string(json_object_object_get(object, key));
	return text ? text : "";
}

static void metadata_read(struct catalog *catalog, struct cursor payload)
{
	uint64_t id = cursor_varuint(&payload);
	struct slice text = cursor_utf8(&payload);
	SCOPED_FREE char *terminated = strndup((const char *)text.data, text.size);
	SCOPED_JSON json_object *json = terminated ? json_tokener_parse(terminated) : NULL;
	char build_id[BUILD_ID_TEXT_SIZE];
	size_t size = 0;
	for (const char *digit = json_text(json, "build_id");
	     size < sizeof(build_id) - 1 && isxdigit((unsigned char)*digit); digit++)
		build_id[size++] = (char)tolower(*digit);
	struct catalog_metadata metadata = {
		intern_add(&catalog->texts, build_id, size) + 1,
		strtoull(json_text(json, "p_vaddr"), NULL, 0) -
			strtoull(json_text(json, "p_offset"), NULL, 0),
	};
	if (!payload.failed)
		(void)TABLE_PUT(&catalog->metadata, id, metadata);
}

static void range_read(struct catalog *catalog, struct cursor payload, bool named)
{
	if (named)
		(void)cursor_varuint(&payload); // The symbol's own id.
	uint32_t mapping = mapping_id_read(catalog, &payload);
	struct span range = { .start = cursor_varuint(&payload) };
	range.end = cursor_varuint(&payload) + 1;
	range.value = named ? text_read(catalog, &payload) : 0;
	if (!payload.failed)
		spans_add(named ? &catalog->symbols : &catalog->unnamed, mapping, range);
}

static void text_id_read(struct catalog *catalog, struct cursor payload)
{
	uint64_t id = cursor_varuint(&payload);
	uint32_t text = text_read(catalog, &payload);
	if (!payload.failed)
		(void)TABLE_PUT(&catalog->text_ids, id, text);
}

static void location_read(struct catalog *catalog, struct cursor payload)
{
	struct place place = { .mapping = mapping_id_read(catalog, &payload) };
	place.address = cursor_varuint(&payload);
	place.depth = (uint32_t)cursor_varuint(&payload);
	struct catalog_location location = { .function_id = cursor_varuint(&payload) };
	location.file_id = cursor_varuint(&payload);
	location.line = (uint32_t)cursor_varuint(&payload);
	if (!payload.failed)
		(void)TABLE_PUT(&catalog->locations, place, location);
}

uint32_t catalog_feed(struct catalog *catalog, enum note_kind kind, struct cursor payload)
{
	if (kind == NOTE_MAPPING)
		return mapping_read(catalog, payload);
	if (kind == NOTE_MAPPING_METADATA)
		metadata_read(catalog, payload);
	else if (kind == NOTE_SYMBOL || kind == NOTE_UNNAMED_FUNCTION)
		range_read(catalog, payload, kind == NOTE_SYMBOL);
	else if (kind == NOTE_TEXT)
		text_id_read(catalog, payload);
	else if (kind == NOTE_LOCATION)
		location_read(catalog, payload);
	return 0;
}

const char *catalog_text(const struct catalog *catalog, uint32_t text)
{
	return text ? intern_key(&catalog->texts, text - 1, NULL) : "";
}

const char *catalog_text_by_id(const struct catalog *catalog, uint64_t id)
{
	const uint32_t *text = TABLE_GET(&catalog->text_ids, id, uint32_t);
	return catalog_text(catalog, text ? *text : 0);
}

const struct catalog_mapping *catalog_mapping(const struct catalog *catalog, uint32_t mapping)
{
	return &BYTES_ITEMS(struct catalog_mapping, &catalog->mappings.values)[mapping - 1];
}

struct catalog_metadata catalog_metadata(const struct catalog *catalog, uint64_t id)
{
	const struct catalog_metadata *metadata =
		TABLE_GET(&catalog->metadata, id, struct catalog_metadata);
	return metadata ? *metadata : (struct catalog_metadata){ 0 };
}

const struct catalog_location *catalog_location(const struct catalog *catalog, uint32_t mapping,
						uint64_t address, uint32_t depth)
{
	struct place place = { address, mapping, depth };
	return TABLE_GET(&catalog->locations, place, struct catalog_location);
}
