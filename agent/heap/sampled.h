// The set of sampled blocks, which tells most frees apart with one load. It takes no lock.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	SAMPLED_BITS = 16,
	SAMPLED_BUCKETS = 1 << SAMPLED_BITS,
	SAMPLED_WAYS = 7,
	SAMPLED_ANY = 1 << SAMPLED_WAYS, // The bucket ran over, so any address may be in it.
};

struct sampled {
	_Atomic uint8_t taken[SAMPLED_BUCKETS]; // A bit for each way.
	struct {
		_Alignas(64) _Atomic uintptr_t ways[SAMPLED_WAYS];
	} buckets[SAMPLED_BUCKETS];
};

// Neighbouring blocks are often freed together, so those of one KiB share a cache line of `taken`.
static inline uint32_t sampled_bucket(uintptr_t block)
{
	uint64_t region = (block >> 10) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SAMPLED_BITS);
	return (uint32_t)(region ^ (block >> 4) % 64);
}

// Relaxed: whatever handed the block to this thread has ordered its addition too.
static inline unsigned sampled_ways(struct sampled *set, uintptr_t block)
{
	return atomic_load_explicit(&set->taken[sampled_bucket(block)], memory_order_relaxed);
}

static inline void sampled_add(struct sampled *set, uintptr_t block)
{
	if (sampled_ways(set, block) & SAMPLED_ANY)
		return;
	uint32_t bucket = sampled_bucket(block);
	unsigned way = 0;
	while (way < SAMPLED_WAYS &&
	       !atomic_compare_exchange_strong(&set->buckets[bucket].ways[way], &(uintptr_t){ 0 },
					       block))
		way++;
	atomic_fetch_or(&set->taken[bucket], 1U << way);
}

// True if the block may have been in the set.
static inline bool sampled_remove(struct sampled *set, uintptr_t block)
{
	unsigned ways = sampled_ways(set, block);
	if (ways & SAMPLED_ANY)
		return true;
	for (uint32_t bucket = sampled_bucket(block); ways; ways &= ways - 1) {
		int way = __builtin_ctz(ways);
		if (atomic_load(&set->buckets[bucket].ways[way]) != block)
			continue;
		atomic_fetch_and(&set->taken[bucket], ~(1U << way));
		atomic_store_explicit(&set->buckets[bucket].ways[way], 0, memory_order_release);
		return true;
	}
	return false;
}
