// The rolling window of the live view, on profiles with known figures.
#include "common/clock.h"
#include "trigger/cli/top_window.h"

#include <setjmp.h>
#include <stdarg.h>

#undef fail
#include <cmocka.h>

static const struct profile_frame frames[] = { { "main", "shop" },
					       { "work", "shop" },
					       { "work", "libother.so" } };
static const struct profile_stack stacks[] = { { (const uint32_t[]){ 0, 1 }, 2 },
					       { (const uint32_t[]){ 0, 2 }, 2 } };
static const struct profile_entry entries[] = {
	{ .stack = 0, .values = { [MEASURE_ALLOCATED] = 100, [MEASURE_LIVE] = 7 } },
	{ .stack = 1, .values = { [MEASURE_ALLOCATED] = 10 } },
};
static const struct profile slice = {
	.entries = entries,
	.stacks = stacks,
	.frames = frames,
	.entry_count = COUNT_OF(entries),
	.stack_count = COUNT_OF(stacks),
	.frame_count = COUNT_OF(frames),
	.totals = { [MEASURE_ALLOCATED] = { 110, 2 }, [MEASURE_LIVE] = { 7, 2 } },
};

static struct top_window *window_after(unsigned slices, uint64_t span_ms, uint64_t length_ms)
{
	static struct top_window window;
	top_window_clear(&window);
	window.length_ns = length_ms * NS_PER_MS;
	while (slices--)
		top_window_add(&window, &slice, span_ms * NS_PER_MS);
	return &window;
}

static void a_window_keeps_its_length_however_the_slices_jitter(void **state)
{
	(void)state;
	assert_int_equal(window_after(1000, 1010, 5000)->count, 5);
	assert_int_equal(window_after(1000, 990, 5000)->span_ns, 5 * 990 * NS_PER_MS);
	assert_int_equal(window_after(1000, 9000, 5000)->count, 1);
	assert_int_equal(window_after(1000, 1, 5000)->count, TOP_SLICES_MAX);
}

static void flows_add_up_over_slices_by_function_and_module(void **state)
{
	(void)state;
	struct top_table table = { .measure = MEASURE_ALLOCATED };
	struct profattach_error err;

	assert_true(top_window_rank(window_after(9, 1000, 3000), false, &table, &err));

	const struct top_row *rows = BYTES_ITEMS(struct top_row, &table.rows);
	assert_int_equal(BYTES_COUNT(struct top_row, &table.rows), 3);
	assert_int_equal(table.whole.value, 330);
	assert_int_equal(rows[0].self, 300);
	assert_string_equal(rows[1].module, "libother.so");
	assert_int_equal(rows[2].total, 330);
	bytes_release(&table.rows);
}

static void live_bytes_are_not_counted_once_for_each_slice(void **state)
{
	(void)state;
	struct top_table table = { .measure = MEASURE_LIVE };
	struct profattach_error err;

	assert_true(top_window_rank(window_after(9, 1000, 3000), false, &table, &err));

	assert_int_equal(table.whole.value, 7);
	assert_int_equal(BYTES_ITEMS(struct top_row, &table.rows)[0].self, 7);
	bytes_release(&table.rows);
}

static void the_next_measure_is_one_that_was_recorded(void **state)
{
	(void)state;
	const struct top_window *window = window_after(2, 1000, 3000);

	assert_int_equal(top_window_next_measure(window, MEASURE_CPU), MEASURE_ALLOCATED);
	assert_int_equal(top_window_next_measure(window, MEASURE_ALLOCATIONS), MEASURE_LIVE);
	assert_int_equal(top_window_next_measure(window, MEASURE_LIVE), MEASURE_ALLOCATED);
	assert_int_equal(top_window_next_measure(window_after(0, 0, 0), MEASURE_WALL),
			 MEASURE_WALL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_window_keeps_its_length_however_the_slices_jitter),
		cmocka_unit_test(flows_add_up_over_slices_by_function_and_module),
		cmocka_unit_test(live_bytes_are_not_counted_once_for_each_slice),
		cmocka_unit_test(the_next_measure_is_one_that_was_recorded),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
