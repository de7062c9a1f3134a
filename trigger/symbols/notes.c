// Encodes PerfView's Universal.System events and our own Profattach.Symbols from one table.
#include "trigger/symbols/notes.h"

#include "trigger/base/text.h"
#include "trigger/symbols/spelling.h"

enum {
	FIELDS_MAX = 6,
	ROW_SIZE = 512
};

static const char universal[] = "Universal.System", own[] = "Profattach.Symbols";

// "$" marks a text. The rest are varuints.
static const struct note_layout {
	const char *provider;
	uint32_t id;
	const char *name;
	const char *fields[FIELDS_MAX + 1];
} layouts[NOTE_KINDS] = {
	{ universal, 0, "ExistingProcess", { "NamespaceId", "$Name", "$NamespaceName" } },
	{ universal, 1, "ProcessCreate", { "NamespaceId", "$Name", "$NamespaceName" } },
	{ universal, 2, "ProcessExit" },
	{ universal,
	  3,
	  "ProcessMapping",
	  { "Id", "StartAddress", "EndAddress", "FileOffset", "$FileName", "MetadataId" } },
	{ universal,
	  4,
	  "ProcessSymbol",
	  { "Id", "MappingId", "StartAddress", "EndAddress", "$Name" } },
	{ universal, 5, "ProcessMappingMetadata", { "Id", "$SymbolMetadata", "$VersionMetadata" } },
	{ own, 1, "Text", { "Id", "$Text" } },
	{ own, 2, "Location", { "MappingId", "Address", "Depth", "FunctionId", "FileId", "Line" } },
	{ own, 3, "UnnamedFunction", { "MappingId", "StartAddress", "EndAddress" } },
};

struct queued {
	uint32_t kind, size;
};

// A byte that is not UTF-8 grows to three, and that still fits a payload.
static void text_add(struct bytes *notes, const char *text)
{
	size_t at = notes->size;
	(void)bytes_extend(notes, sizeof(uint16_t));
	text_append_valid(notes, text, strnlen(text, SPELLING_MAX));
	uint16_t size = (uint16_t)(notes->size - at - sizeof(size));
	if (!notes->failed)
		memcpy(notes->data + at, &size, sizeof(size));
}

void note_add(struct bytes *notes, enum note_kind kind, const union note_field *fields)
{
	size_t at = notes->size;
	(void)bytes_extend(notes, sizeof(struct queued));
	for (const char *const *name = layouts[kind].fields; *name; name++, fields++) {
		if (**name == '$')
			text_add(notes, fields->text);
		else
			bytes_append_varint(notes, fields->number);
	}
	struct queued queued = { kind, (uint32_t)(notes->size - at - sizeof(queued)) };
	if (notes->failed)
		notes->size = at;
	else
		memcpy(notes->data + at, &queued, sizeof(queued));
	notes->failed = false;
}

static uint32_t layout_write(struct trace_writer *trace, const struct note_layout *layout)
{
	uint8_t buffer[ROW_SIZE];
	struct metadata_builder row;
	metadata_begin(&row, buffer, sizeof(buffer), layout->provider, layout->id, layout->name);
	for (const char *const *name = layout->fields; *name; name++) {
		if (**name == '$')
			metadata_array(&row, *name + 1, FIELD_UTF8);
		else
			metadata_field(&row, *name, FIELD_VARUINT);
	}
	return trace_writer_metadata(trace, buffer, metadata_finish(&row, NULL));
}

void notes_write(struct note_writer *writer, struct bytes *notes, uint32_t thread, uint64_t time_ns)
{
	struct queued queued;
	for (size_t at = 0; at < notes->size; at += sizeof(queued) + queued.size) {
		memcpy(&queued, notes->data + at, sizeof(queued));
		uint32_t *metadata = &writer->metadata[queued.kind];
		if (!*metadata)
			*metadata = layout_write(writer->trace, &layouts[queued.kind]);
		struct trace_record record = { *metadata, thread, time_ns,
					       notes->data + at + sizeof(queued), queued.size };
		(void)trace_writer_event(writer->trace, &record);
	}
	notes->size = 0;
}

enum note_kind note_kind_of(const struct trace_metadata *metadata)
{
	enum note_kind kind = 0;
	while (kind < NOTE_KINDS && (layouts[kind].id != metadata->id ||
				     strcmp(layouts[kind].provider, metadata->provider) != 0))
		kind++;
	return kind;
}
