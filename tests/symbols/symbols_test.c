// Tests of the parts of naming that need no process.
#include "trigger/symbols/perf_map.h"
#include "trigger/symbols/spelling.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void spans_agree_with_a_search_from_the_latest(void **state)
{
	(void)state;
	enum {
		COUNT = 3000
	};
	static struct span all[COUNT];
	SCOPED(spans_release) struct spans spans = { 0 };
	unsigned short seed[3] = { 1, 2, 3 };
	for (uint64_t i = 0; i < COUNT; i++) {
		uint64_t start = (uint64_t)nrand48(seed) % (1 << 22);
		uint64_t size = (uint64_t)nrand48(seed) % (2u << nrand48(seed) % 19);
		all[i] = (struct span){ start, start + size, i + 1 };
		spans_add(&spans, i % 2, all[i]);

		const struct span *near = &all[(uint64_t)nrand48(seed) % (i + 1)];
		uint64_t edges[] = { near->start - 1, near->start, near->end - 1, near->end };
		for (size_t k = 0; k < 2 * COUNT_OF(edges); k++) {
			uint64_t address = edges[k / 2], expected = 0;
			for (uint64_t j = k % 2; j <= i; j += 2)
				if (all[j].start <= address && address < all[j].end)
					expected = j + 1;
			const struct span *found = spans_find(&spans, k % 2, address);
			assert_int_equal(found ? found->value : 0, expected);
		}
	}
}

static void a_span_outlasts_any_reuse_of_its_neighbour(void **state)
{
	(void)state;
	SCOPED(spans_release) struct spans spans = { 0 };
	spans_add(&spans, 0, (struct span){ 0, UINT64_MAX, 1 });
	spans_add(&spans, 0, (struct span){ 16, 32, 2 });
	for (int i = 0; i < 10000; i++)
		spans_add(&spans, 0, (struct span){ 32, 48 + i % 3, 3 });

	assert_int_equal(spans_find(&spans, 0, 16)->value, 2);
	assert_int_equal(spans_find(&spans, 0, UINT64_MAX - 1)->value, 1);
}

static void symbols_are_spelled_as_in_the_source(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{ "_ZN4shop3mixILi5EEEll", "long shop::mix<5>(long)" },
		{ "_ZN4shop3addEi.isra.0.cold", "shop::add(int)" },
		{ "_Znwm@plt", "operator new(unsigned long)@plt" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write" },
		{ "_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "parse.constprop.0.part.12", "parse" },
		{ "main.main.func1.2", "main.main.func1.2" },
		{ "main.partition", "main.partition" },
		{ "_Zjunk", "_Zjunk" },
		{ "i", "i" },
		{ "", "" },
	};
	SCOPED_BYTES struct bytes out = { 0 };
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(spelling_of(cases[i][0], &out), cases[i][1]);
}

static void a_name_that_doubles_thirty_times_is_cut_short(void **state)
{
	(void)state;
	char symbol[1024] = "_Z1f1AIiiE";
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRST"; *digit; digit++)
		(void)sprintf(symbol + strlen(symbol), "S_IS%c_S%c_E", *digit, *digit);
	SCOPED_BYTES struct bytes out = { 0 };

	const char *name = spelling_of(symbol, &out);

	assert_int_equal(strlen(name), SPELLING_MAX);
	assert_memory_equal(name, "f(A<int, int>, A<A<", strlen("f(A<int, int>, A<A<"));
}

static void a_perf_map_reads_the_same_in_slices_of_any_size(void **state)
{
	(void)state;
	static const char text[] = "1000 20 a b\r\nffffffffffffffff 2 wraps\n1 2\nzz 1 x\n"
				   "0x1010\t0x4  c\n2000 10 unfinis";
	for (size_t slice = 1; slice < sizeof(text); slice++) {
		SCOPED(perf_map_release) struct perf_map map = { 0 };
		for (size_t at = 0; at < strlen(text); at += slice)
			perf_map_feed(&map, text + at, strnlen(text + at, slice));

		assert_int_equal(map.names.size, sizeof("a b\0c"));
		assert_memory_equal(map.names.data, "a b\0c", map.names.size);
		assert_int_equal(perf_map_find(&map, 0x1013), 2);
		assert_int_equal(perf_map_find(&map, 0x1014), 1);
		assert_int_equal(perf_map_find(&map, 0x2000), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spans_agree_with_a_search_from_the_latest),
		cmocka_unit_test(a_span_outlasts_any_reuse_of_its_neighbour),
		cmocka_unit_test(symbols_are_spelled_as_in_the_source),
		cmocka_unit_test(a_name_that_doubles_thirty_times_is_cut_short),
		cmocka_unit_test(a_perf_map_reads_the_same_in_slices_of_any_size),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
