// The arithmetic of sampling, and the set of sampled blocks.
#include "agent/heap/poisson.h"
#include "agent/heap/sampled.h"

#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static void a_weight_is_the_size_over_its_chance(void **state)
{
	(void)state;
	uint64_t random = 1;
	for (uint64_t mean = 2; mean <= POISSON_MEAN_MAX; mean *= 2) {
		for (uint64_t size = 1; size < mean * 64; size += size / 3 + 1) {
			double right = (double)size / -expm1(-(double)size / (double)mean);
			double weight = (double)poisson_weight(mean, size, &random);
			assert_true(fabs(weight - right) <= 1 + right * 1e-4);
		}
		assert_int_equal(poisson_weight(mean, mean * 16, &random), mean * 16);
	}
}

static void estimates_are_unbiased_for_any_mean_and_size(void **state)
{
	(void)state;
	static const uint64_t cases[][2] = { { 2, 1 },	      { 3, 5 },
					     { 1000, 24 },    { 65536, 65536 },
					     { 4096, 20000 }, { 1UL << 32, 1UL << 30 } };
	uint64_t random = 2;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		uint64_t mean = cases[i][0], size = cases[i][1], truth = 0, estimate = 0;
		for (int sample = 0; sample < 200000; sample++) {
			truth += (poisson_distance(mean, &random) + size - 1) / size * size;
			estimate += poisson_weight(mean, size, &random);
		}
		assert_true(fabs((double)estimate / (double)truth - 1) < 0.008);
	}
}

static struct sampled set;

static void a_crowded_set_forgets_no_block(void **state)
{
	(void)state;
	const uintptr_t end = (uintptr_t)SAMPLED_BUCKETS * (SAMPLED_WAYS + 1) * 16;
	for (uintptr_t block = 16; block < end; block += 16)
		sampled_add(&set, block);
	for (uintptr_t block = 16; block < end; block += 16)
		assert_true(sampled_remove(&set, block));
}

static void *add_and_remove(void *block)
{
	for (int i = 0; i < 100000; i++) {
		sampled_add(&set, (uintptr_t)block);
		if (!sampled_remove(&set, (uintptr_t)block) ||
		    sampled_remove(&set, (uintptr_t)block))
			return block;
	}
	return NULL;
}

static void threads_that_share_a_bucket_find_just_their_own_blocks(void **state)
{
	(void)state;
	pthread_t threads[4];
	uintptr_t block = 0;
	for (size_t i = 0; i < 4; i++) {
		while (sampled_bucket(block += 16) != 5)
			continue;
		assert_int_equal(pthread_create(&threads[i], NULL, add_and_remove, (void *)block),
				 0);
	}
	for (size_t i = 0; i < 4; i++) {
		void *lost;
		assert_int_equal(pthread_join(threads[i], &lost), 0);
		assert_null(lost);
	}
	assert_int_equal(sampled_ways(&set, block), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_weight_is_the_size_over_its_chance),
		cmocka_unit_test(estimates_are_unbiased_for_any_mean_and_size),
		cmocka_unit_test(threads_that_share_a_bucket_find_just_their_own_blocks),
		cmocka_unit_test(a_crowded_set_forgets_no_block),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
