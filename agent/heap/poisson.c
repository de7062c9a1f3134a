// Exponential distances and their weights, in fixed point.
#include "agent/heap/poisson.h"

enum {
	POINT = 20, // Bits of fraction.
	ONE = 1 << POINT,
	LN_2 = 726817,
	SURE = 16, // A block of this many means is missed once in nine million times.
};

// SplitMix64.
static uint32_t random_next(uint64_t *state)
{
	uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
	mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
	return (uint32_t)(mixed >> 32);
}

// Each squaring of the mantissa gives one more bit of the logarithm.
static uint64_t log2_fixed(uint32_t value)
{
	int zeros = __builtin_clz(value);
	uint64_t result = (uint64_t)(31 - zeros), mantissa = (uint64_t)value << zeros;
	for (int bit = 0; bit < POINT; bit++) {
		mantissa *= mantissa;
		uint64_t carry = mantissa >> 63;
		mantissa >>= 31 + carry;
		result = result << 1 | carry;
	}
	return result;
}

uint64_t poisson_distance(uint64_t mean, uint64_t *random)
{
	uint64_t means = (32 * (uint64_t)ONE - log2_fixed(random_next(random) | 1)) * LN_2 >> POINT;
	return (means * mean >> POINT) + 1;
}

// With t = size / mean, size / (1 - e^-t) = size + mean / (1 + t/2! + t^2/3! + ...).
uint64_t poisson_weight(uint64_t mean, uint64_t size, uint64_t *random)
{
	if (size >= SURE * mean)
		return size;
	uint64_t t = (size << POINT) / mean, sum = 0;
	for (uint64_t term = ONE, k = 2; term; term = (term * t >> POINT) / k++)
		sum += term;
	// Rounding at random keeps a small mean unbiased.
	return size + ((mean << POINT) + (sum * (random_next(random) % ONE) >> POINT)) / sum;
}
