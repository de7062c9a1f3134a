// Option values, text and tables.
#include "common/guid.h"
#include "trigger/base/intern.h"
#include "trigger/base/parse.h"
#include "trigger/base/text.h"

#include <setjmp.h>
#include <stdarg.h>

#undef fail
#include <cmocka.h>

static void durations_and_sizes_are_read_as_people_type_them(void **state)
{
	(void)state;
	static const struct {
		__typeof__(parse_size) *parse;
		const char *text;
		uint64_t value; // UINT64_MAX: refused.
	} cases[] = {
		{ parse_duration, "10", 10000000000 },
		{ parse_duration, " 1.5S\r\n", 1500000000 },
		{ parse_duration, "1m30s", 90000000000 },
		{ parse_duration, "2 min", 120000000000 },
		{ parse_duration, ".25ms", 250000 },
		{ parse_duration, "00:01:30", 90000000000 },
		{ parse_duration, "01:00:00:01", 86401000000000 },
		{ parse_duration, "1:30", UINT64_MAX },
		{ parse_duration, "1,5s", UINT64_MAX },
		{ parse_duration, "1m30", UINT64_MAX },
		{ parse_duration, "-1s", UINT64_MAX },
		{ parse_duration, "inf", UINT64_MAX },
		{ parse_duration, "", UINT64_MAX },
		{ parse_duration, "99999999999999999999h", UINT64_MAX },
		{ parse_size, "1", 1 },
		{ parse_size, "512K", 524288 },
		{ parse_size, "1.5 MiB", 1572864 },
		{ parse_size, "5 apples", UINT64_MAX },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct profattach_error err = { 0 };
		uint64_t value = UINT64_MAX;
		bool parsed = cases[i].parse("-x", cases[i].text, &value, &err);
		assert_int_equal(value, cases[i].value);
		assert_int_equal(err.cause, parsed ? 0 : PROFATTACH_BAD_ARGUMENT);
	}
}

static void a_guid_has_microsoft_byte_order_however_it_is_spelt(void **state)
{
	(void)state;
	static const uint8_t expected[] = { 0x9e, 0x2a, 0x1c, 0x6f, 0x7d, 0x3b, 0x58, 0x4e,
					    0x9a, 0x10, 0x5c, 0x2d, 0x8e, 0x7f, 0x4b, 0x31 };
	static const char *const spellings[] = { "6f1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b31",
						 " {6F1C2A9E-3B7D-4E58-9A10-5C2D8E7F4B31}\r\n",
						 "6f1c2a9e3b7d4e589a105c2d8e7f4b31" };
	struct guid guid;
	char text[GUID_TEXT_SIZE];
	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		assert_true(guid_parse(spellings[i], &guid));
		assert_memory_equal(guid.bytes, expected, sizeof(expected));
		guid_format(&guid, text);
		assert_string_equal(text, spellings[0]);
	}
	assert_false(guid_parse("{6f1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b31", &guid));
	assert_false(guid_parse("6f1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b3", &guid));
	assert_false(guid_parse("6f1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b310", &guid));
}

static void escape_codes_and_bad_utf8_become_plain_text(void **state)
{
	(void)state;
	static const char hostile[] = "é\n\033[2J\xff\xc2\x9b\xe2\x80\xa8z";
	SCOPED_BYTES struct bytes visible = { 0 };

	text_append_visible(&visible, hostile, strlen(hostile));

	assert_non_null(bytes_extend(&visible, 1));
	assert_string_equal(visible.data, "é\\n\\x1b[2J\uFFFD\\x9b\\u2028z");
}

static void interned_keys_keep_their_numbers_as_the_table_grows(void **state)
{
	(void)state;
	enum {
		KEYS = 100000
	};
	SCOPED(intern_release) struct intern intern = { 0 };
	for (int round = 0; round < 2; round++)
		for (uint32_t key = 0; key < KEYS; key++)
			assert_int_equal(intern_add(&intern, &key, sizeof(key)), key);
	assert_int_equal(*(const uint32_t *)intern_key(&intern, 4321, NULL), 4321);
	assert_int_equal(intern_find(&intern, &(uint32_t){ KEYS }, sizeof(uint32_t)), INTERN_NONE);
	intern_clear(&intern);
	assert_int_equal(intern_add(&intern, "", 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_and_sizes_are_read_as_people_type_them),
		cmocka_unit_test(a_guid_has_microsoft_byte_order_however_it_is_spelt),
		cmocka_unit_test(escape_codes_and_bad_utf8_become_plain_text),
		cmocka_unit_test(interned_keys_keep_their_numbers_as_the_table_grows),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
