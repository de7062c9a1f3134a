// A u16 size, that many bytes as a metadata row, and the rest as its payload. The row is taken both
// as version 6 and as the older kind.
#include "trigger/nettrace/legacy.h"
#include "trigger/nettrace/payload.h"
#include "trigger/nettrace/schema.h"

static void balance(void *context, const struct payload_value *value)
{
	int *open = context;
	*open += value->kind == PAYLOAD_OBJECT || value->kind == PAYLOAD_ARRAY;
	*open -= value->kind == PAYLOAD_OBJECT_END || value->kind == PAYLOAD_ARRAY_END;
	if (value->kind == PAYLOAD_TEXT && memchr(value->text.data, 0, value->text.size) &&
	    *open < 0)
		abort();
}

static enum schema_result decode(struct slice row, struct slice payload)
{
	SCOPED(arena_release) struct arena arena = { 0 };
	SCOPED_BYTES struct bytes scratch = { 0 };
	struct trace_metadata metadata;
	enum schema_result result = schema_parse(row, &arena, &metadata);
	if (result > SCHEMA_FOREIGN)
		return result;
	int open = 0;
	struct trace_event event = { &metadata, .payload = payload.data,
				     .payload_size = payload.size };
	payload_visit(&event, balance, &open, &scratch);
	static uint8_t again[METADATA_ROW_MAX];
	size_t size = schema_rebuild(&metadata, &metadata.options, again);
	if (open || (size && schema_parse((struct slice){ again, size }, &arena, &metadata) !=
				     SCHEMA_UNDERSTOOD))
		abort();
	return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	struct slice row = cursor_slice(&in, cursor_u16(&in));
	struct slice payload = cursor_slice(&in, cursor_left(&in));
	decode(row, payload);
	static uint8_t converted[METADATA_ROW_MAX];
	uint32_t id;
	size_t converted_size = legacy_metadata_convert(row, sizeof(uint64_t), &id, converted);
	if (converted_size &&
	    decode((struct slice){ converted, converted_size }, payload) != SCHEMA_UNDERSTOOD)
		abort();
	return 0;
}
