// Metadata rows and payloads at their edges.
#include "trigger/nettrace/payload.h"
#include "trigger/nettrace/schema.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define PAYLOAD(text) ((struct slice){ (const uint8_t *)(text), sizeof(text) - 1 })

static uint8_t buffer[METADATA_ROW_MAX];

struct seen {
	char text[64];
	int values, open;
};

static void see(void *context, const struct payload_value *value)
{
	struct seen *seen = context;
	seen->values++;
	seen->open += value->kind == PAYLOAD_OBJECT || value->kind == PAYLOAD_ARRAY;
	seen->open -= value->kind == PAYLOAD_OBJECT_END || value->kind == PAYLOAD_ARRAY_END;
	if (value->kind == PAYLOAD_TEXT)
		snprintf(seen->text, sizeof(seen->text), "%.*s", (int)value->text.size,
			 value->text.data);
}

static struct metadata_builder begin(void)
{
	struct metadata_builder row;
	metadata_begin(&row, buffer, sizeof(buffer), "Sample", 1, "event");
	return row;
}

static bool visit(struct metadata_builder row, struct slice payload, struct seen *seen)
{
	SCOPED(arena_release) struct arena arena = { 0 };
	SCOPED_BYTES struct bytes scratch = { 0 };
	struct trace_metadata metadata;
	assert_int_equal(schema_parse((struct slice){ buffer, metadata_finish(&row, NULL) }, &arena,
				      &metadata),
			 SCHEMA_UNDERSTOOD);
	*seen = (struct seen){ 0 };
	struct trace_event event = { &metadata, .payload = payload.data,
				     .payload_size = payload.size };
	return payload_visit(&event, see, seen, &scratch);
}

static void assert_text(enum field_type type, struct slice payload, const char *expected)
{
	struct seen seen;
	struct metadata_builder row = begin();
	metadata_field(&row, "value", type);
	assert_true(visit(row, payload, &seen));
	assert_string_equal(seen.text, expected);
}

static void decimals_keep_their_sign_and_scale(void **state)
{
	(void)state;
	assert_text(FIELD_DECIMAL, PAYLOAD("\0\0\3\x80\0\0\0\0\x19\0\0\0\0\0\0\0"), "-0.025");
	assert_text(FIELD_DECIMAL, PAYLOAD("\0\0\0\0\1\0\0\0\0\0\0\0\0\0\0\0"),
		    "18446744073709551616");
}

static void a_lone_surrogate_becomes_a_replacement_character(void **state)
{
	(void)state;
	assert_text(FIELD_UTF16_STRING, PAYLOAD("\x3c\xd8x\0\x75\xdf\x3c\xd8\0\0"),
		    "\ufffdx\ufffd\ufffd");
}

static void text_of_fixed_size_ends_at_its_first_zero(void **state)
{
	(void)state;
	struct seen seen;
	struct metadata_builder row = begin();
	metadata_name(&row, "name");
	metadata_type(&row, FIELD_FIXED_ARRAY, 3);
	metadata_type(&row, FIELD_UTF16, 0);

	assert_true(visit(row, PAYLOAD("a\0\0\0z\0"), &seen));

	assert_string_equal(seen.text, "a");
}

static void a_short_payload_fails_with_everything_ended(void **state)
{
	(void)state;
	struct metadata_builder row = begin();
	metadata_array(&row, "items", FIELD_OBJECT);
	metadata_field(&row, "name", FIELD_UTF16_STRING);
	metadata_array(&row, "sizes", FIELD_U16);
	metadata_object_end(&row);
	struct slice whole = PAYLOAD("\1\0z\0\0\0\2\0\1\0\2\0");

	for (size_t size = 0; size <= whole.size; size++) {
		struct seen seen;
		assert_int_equal(visit(row, (struct slice){ whole.data, size }, &seen),
				 size == whole.size);
		assert_int_equal(seen.open, 0);
	}
}

static void billions_of_empty_objects_are_refused_quickly(void **state)
{
	(void)state;
	struct seen seen;
	struct metadata_builder row = begin();
	metadata_name(&row, "nothing");
	for (int i = 0; i < 4; i++)
		metadata_type(&row, FIELD_FIXED_ARRAY, UINT16_MAX);
	metadata_type(&row, FIELD_OBJECT, 0);
	metadata_object_end(&row);

	assert_false(visit(row, PAYLOAD(""), &seen));

	assert_in_range(seen.values, 1, 4096);
	assert_int_equal(seen.open, 0);
}

static void a_row_that_is_unfinished_or_too_deep_is_refused(void **state)
{
	(void)state;
	struct metadata_builder row = begin();
	metadata_field(&row, "open", FIELD_OBJECT);
	assert_int_equal(metadata_finish(&row, NULL), 0);
	row = begin();
	metadata_object_end(&row);
	assert_int_equal(metadata_finish(&row, NULL), 0);
	row = begin();
	metadata_field(&row, "no element", FIELD_ARRAY);
	assert_int_equal(metadata_finish(&row, NULL), 0);

	for (int depth = METADATA_DEPTH_MAX; depth <= METADATA_DEPTH_MAX + 1; depth++) {
		row = begin();
		for (int i = 0; i < depth; i++)
			metadata_field(&row, "inner", FIELD_OBJECT);
		metadata_field(&row, "leaf", FIELD_U8);
		for (int i = 0; i < depth; i++)
			metadata_object_end(&row);
		struct seen seen;
		if (depth == METADATA_DEPTH_MAX)
			assert_true(visit(row, PAYLOAD("\1"), &seen));
		else
			assert_int_equal(metadata_finish(&row, NULL), 0);
	}
}

static void a_row_needs_exactly_its_size(void **state)
{
	(void)state;
	static const char expected[] = "\1P\7\1e\1\0\6\0\1a\x16\6\3\0\2\0\x08\4";
	for (size_t size = 1; size < sizeof(expected); size++) {
		SCOPED_FREE uint8_t *exact = malloc(size);
		struct metadata_builder row;
		metadata_begin(&row, exact, size, "P", 7, "e");
		metadata_name(&row, "a");
		metadata_type(&row, FIELD_FIXED_ARRAY, 3);
		metadata_type(&row, FIELD_U8, 0);

		size_t built = metadata_finish(&row, &(struct metadata_options){ .level = 4 });

		assert_int_equal(built, size == sizeof(expected) - 1 ? size : 0);
		assert_memory_equal(exact, expected, built);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decimals_keep_their_sign_and_scale),
		cmocka_unit_test(a_lone_surrogate_becomes_a_replacement_character),
		cmocka_unit_test(text_of_fixed_size_ends_at_its_first_zero),
		cmocka_unit_test(a_short_payload_fails_with_everything_ended),
		cmocka_unit_test(billions_of_empty_objects_are_refused_quickly),
		cmocka_unit_test(a_row_that_is_unfinished_or_too_deep_is_refused),
		cmocka_unit_test(a_row_needs_exactly_its_size),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
