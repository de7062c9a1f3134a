// The mappings, symbols and locations that a trace has given so far. Zero is a valid empty value.
#pragma once

#include "trigger/nettrace/cursor.h"
#include "trigger/symbols/notes.h"
#include "trigger/symbols/spans.h"

// Processes may share one. Texts are numbers for catalog_text.
struct catalog_mapping {
	uint64_t start, end, offset;
	uint64_t metadata_id;
	uint32_t path;
};

struct catalog_metadata {
	uint32_t build_id;
	uint64_t address_minus_offset; // Of the segment, in its file.
};

struct catalog_location {
	uint64_t function_id, file_id;
	uint32_t line;
};

// Values of one type, by the bytes of a key.
struct catalog_table {
	struct intern keys;
	struct bytes values;
};

struct catalog {
	struct intern texts;
	struct catalog_table mappings, metadata, text_ids, locations;
	struct spans symbols; // Texts, by mapping.
	struct spans unnamed;
};

void catalog_release(struct catalog *catalog);

// Takes any kind of note but those about processes. Returns the number, from 1, of the mapping that
// a NOTE_MAPPING describes, and otherwise 0.
uint32_t catalog_feed(struct catalog *catalog, enum note_kind kind, struct cursor payload);

// Texts are valid until the next note.
const char *catalog_text(const struct catalog *catalog, uint32_t text);
const char *catalog_text_by_id(const struct catalog *catalog, uint64_t id);
const struct catalog_mapping *catalog_mapping(const struct catalog *catalog, uint32_t mapping);
struct catalog_metadata catalog_metadata(const struct catalog *catalog, uint64_t id);

// NULL past the last depth.
const struct catalog_location *catalog_location(const struct catalog *catalog, uint32_t mapping,
						uint64_t address, uint32_t depth);
