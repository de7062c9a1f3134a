// The heap's table, peak and chart against a plain model that copies everything at each new peak.
#include "trigger/profile/heap.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
	OWNERS = 7,
	PIDS = 2,
	ADDRESSES = 3000,
	STEPS = 200000,
};

static void random_allocations_and_frees_agree_with_a_plain_model(void **state)
{
	(void)state;
	static struct {
		uint64_t weight;
		uint32_t owner;
	} blocks[PIDS][ADDRESSES];
	uint64_t live[OWNERS] = { 0 }, at_peak[OWNERS] = { 0 }, counts[OWNERS] = { 0 };
	uint64_t all = 0, most = 0, time_ns = 0;
	SCOPED(heap_release) struct heap heap = { 0 };
	unsigned seed = 1;

	for (int step = 0; step < STEPS; step++) {
		uint32_t pid = (uint32_t)rand_r(&seed) % PIDS, owner = rand_r(&seed) % OWNERS;
		uint64_t slot = rand_r(&seed) % ADDRESSES, size = 1 + rand_r(&seed) % 1000;
		time_ns += rand_r(&seed) % 100000;
		live[blocks[pid][slot].owner] -= blocks[pid][slot].weight;
		all -= blocks[pid][slot].weight;
		blocks[pid][slot].weight = 0;
		if (rand_r(&seed) % 3 <= step / (STEPS / 2)) {
			heap_free(&heap, pid, slot * 16, time_ns);
			continue;
		}
		assert_true(heap_allocate(&heap, pid, slot * 16, size, size * 3, owner, time_ns));
		blocks[pid][slot].weight = size * 3;
		blocks[pid][slot].owner = owner;
		live[owner] += size * 3;
		counts[owner] += 3;
		all += size * 3;
		if (all > most) {
			most = all;
			memcpy(at_peak, live, sizeof(live));
		}
	}

	for (uint32_t owner = 0; owner < OWNERS; owner++) {
		uint64_t values[MEASURE_COUNT] = { 0 };
		heap_measure(&heap, owner, values);
		assert_int_equal(values[MEASURE_LIVE], live[owner]);
		assert_int_equal(values[MEASURE_PEAK], at_peak[owner]);
		assert_int_equal(values[MEASURE_ALLOCATIONS], counts[owner]);
	}
	SCOPED_BYTES struct bytes points = { 0 };
	heap_chart(&heap, 0, 2 * time_ns, &points);
	uint64_t highest = 0, last = 0;
	FOR_EACH (const struct profile_heap_point, point, &points) {
		last = point->bytes;
		highest = last > highest ? last : highest;
	}
	assert_in_range(BYTES_COUNT(struct profile_heap_point, &points),
			PROFILE_HEAP_POINTS_MAX / 2, PROFILE_HEAP_POINTS_MAX);
	assert_int_equal(highest, most);
	assert_int_equal(last, all);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_allocations_and_frees_agree_with_a_plain_model),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
