// The syntax of --providers.
#include "trigger/record/providers.h"

#include "tests/buffers/rig.h"

static void providers_are_read_as_dotnet_trace_reads_them(void **state)
{
	(void)state;
	static const struct {
		const char *text;
		struct provider_filter wanted;
	} cases[] = {
		{ "Acme", { UINT64_MAX, 5, 0, "Acme" } },
		{ "Acme:10", { 0x10, 5, 0, "Acme" } },
		{ " Acme-* : 0XfF : Warning ,\r\n", { 0xff, 3, 0, "Acme-*" } },
		{ "Acme::informational", { UINT64_MAX, 4, 0, "Acme" } },
		{ "Acme:*:LogAlways", { UINT64_MAX, 0, 0, "Acme" } },
		{ "Acme:0:", { 0, 5, 0, "Acme" } },
		{ "Acme:ffffffffffffffff:255", { UINT64_MAX, 5, 0, "Acme" } },
		{ "\"A:b,c\":1:2", { 1, 2, 0, "A:b,c" } },
		{ "Acme:1:1:a=1;b=\"x,y:z\"", { 1, 1, 0, "Acme", "a=1;b=\"x,y:z\"" } },
		{ "Acme:::at=12:30", { UINT64_MAX, 5, 0, "Acme", "at=12:30" } },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED_BYTES struct bytes filters = { 0 };
		assert_true(
			providers_parse(cases[i].text, &filters, &(struct profattach_error){ 0 }));
		assert_int_equal(filters.size, sizeof(struct provider_filter));
		assert_memory_equal(filters.data, &cases[i].wanted, filters.size);
	}
}

static void a_bad_list_names_its_mistake_and_adds_nothing(void **state)
{
	(void)state;
	char long_name[PROVIDER_PATTERN_SIZE + 1] = { 0 },
					       too_many[2 * PROVIDER_FILTERS_MAX + 1] = { 0 };
	memset(long_name, 'n', PROVIDER_PATTERN_SIZE);
	for (size_t i = 0; i < sizeof(too_many) - 1; i++)
		too_many[i] = i % 2 ? ',' : 'p';
	const char *cases[][2] = {
		{ " , ", "empty" },
		{ "Good,:1", "names no provider" },
		{ "Acme:verbose", "'verbose' are not a hexadecimal" },
		{ "Acme:10000000000000000", "64 bits" },
		{ "Acme:-2", "hexadecimal" },
		{ "Acme:1:loud", "'loud' is not a level" },
		{ "Acme:1:4x", "not a level" },
		{ "Acme:1:4:a=\"b", "quote" },
		{ long_name, "longer than 255" },
		{ too_many, "more than 64" },
	};
	SCOPED_BYTES struct bytes filters = { 0 };
	struct profattach_error err;
	assert_true(providers_parse("First", &filters, &err));
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_false(providers_parse(cases[i][0], &filters, &err));
		assert_int_equal(err.cause, PROFATTACH_BAD_ARGUMENT);
		assert_non_null(strstr(err.what, cases[i][1]));
		assert_int_equal(filters.size, sizeof(struct provider_filter));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(providers_are_read_as_dotnet_trace_reads_them),
		cmocka_unit_test(a_bad_list_names_its_mistake_and_adds_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
