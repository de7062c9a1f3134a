// The table of live blocks, and the peak without a copy of every share at each new high.
#include "trigger/profile/heap.h"

enum {
	FIRST_SLOTS = 1024
};

struct heap_block {
	uint64_t address, weight;
	uint32_t pid;
	uint32_t owner; // Plus one; 0 in an empty slot.
};

void heap_release(struct heap *heap)
{
	free(heap->blocks);
	bytes_release(&heap->shares);
	*heap = (struct heap){ 0 };
}

static size_t home_of(const struct heap *heap, uint32_t pid, uint64_t address)
{
	uint64_t hash = (address ^ (uint64_t)pid << 40) * UINT64_C(0x9e3779b97f4a7c15);
	hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
	return (hash >> 32) & heap->mask;
}

// The slot that holds the block, or the empty one where it belongs.
static struct heap_block *slot_find(const struct heap *heap, uint32_t pid, uint64_t address)
{
	for (size_t at = home_of(heap, pid, address);; at = (at + 1) & heap->mask) {
		struct heap_block *slot = &heap->blocks[at];
		if (!slot->owner || (slot->address == address && slot->pid == pid))
			return slot;
	}
}

static bool slots_grow(struct heap *heap)
{
	size_t old_count = heap->blocks ? heap->mask + 1 : 0;
	size_t count = old_count ? old_count * 2 : FIRST_SLOTS;
	struct heap_block *blocks = calloc(count, sizeof(*blocks));
	if (!blocks)
		return false;
	SCOPED_FREE struct heap_block *old = heap->blocks;
	heap->blocks = blocks;
	heap->mask = count - 1;
	for (size_t i = 0; i < old_count; i++)
		if (old[i].owner)
			*slot_find(heap, old[i].pid, old[i].address) = old[i];
	return true;
}

// Moves later blocks of the same run back, so that searches need no tombstones.
static void slot_empty(struct heap *heap, size_t hole)
{
	for (size_t at = (hole + 1) & heap->mask; heap->blocks[at].owner;
	     at = (at + 1) & heap->mask) {
		size_t home = home_of(heap, heap->blocks[at].pid, heap->blocks[at].address);
		if (((at - home) & heap->mask) >= ((at - hole) & heap->mask)) {
			heap->blocks[hole] = heap->blocks[at];
			hole = at;
		}
	}
	heap->blocks[hole].owner = 0;
	heap->block_count--;
}

// Extends the chart to `time_ns` at the present level, halving its detail when it is full.
static void chart_advance(struct heap *heap, uint64_t time_ns)
{
	uint64_t *points = heap->points;
	while (time_ns >> heap->point_shift >= PROFILE_HEAP_POINTS_MAX) {
		for (size_t i = 0; i < heap->point_count; i++)
			if (i % 2 == 0 || points[i] > points[i / 2])
				points[i / 2] = points[i];
		heap->point_count = (heap->point_count + 1) / 2;
		heap->point_shift++;
	}
	while (heap->point_count <= time_ns >> heap->point_shift)
		points[heap->point_count++] = heap->live;
}

// For a share that is about to change: keeps what it held at the latest peak.
static struct heap_share *share_open(struct heap *heap, uint32_t owner, uint64_t time_ns)
{
	chart_advance(heap, time_ns);
	struct heap_share *share = &BYTES_ITEMS(struct heap_share, &heap->shares)[owner];
	if (share->peak != heap->peak) {
		share->peak = heap->peak;
		share->at_peak = share->live;
	}
	return share;
}

static void block_subtract(struct heap *heap, const struct heap_block *block, uint64_t time_ns)
{
	share_open(heap, block->owner - 1, time_ns)->live -= block->weight;
	heap->live -= block->weight;
}

bool heap_allocate(struct heap *heap, uint32_t pid, uint64_t address, uint64_t size,
		   uint64_t weight, uint32_t owner, uint64_t time_ns)
{
	if (!array_item(&heap->shares, owner, sizeof(struct heap_share)))
		return false;
	if (heap->block_count >= heap->mask / 4 * 3 && !slots_grow(heap))
		return false;
	struct heap_block *slot = slot_find(heap, pid, address);
	// An address that is handed out again was freed, whether or not the trace says so.
	if (slot->owner)
		block_subtract(heap, slot, time_ns);
	else
		heap->block_count++;
	*slot = (struct heap_block){ address, weight, pid, owner + 1 };

	struct heap_share *share = share_open(heap, owner, time_ns);
	share->allocations += size ? (double)weight / (double)size : 1;
	share->live += weight;
	heap->live += weight;
	if (heap->live > heap->most_live) {
		heap->most_live = heap->live;
		heap->peak++;
	}
	if (heap->live > heap->points[heap->point_count - 1])
		heap->points[heap->point_count - 1] = heap->live;
	return true;
}

void heap_free(struct heap *heap, uint32_t pid, uint64_t address, uint64_t time_ns)
{
	struct heap_block *slot = heap->block_count ? slot_find(heap, pid, address) : NULL;
	if (!slot || !slot->owner)
		return;
	block_subtract(heap, slot, time_ns);
	slot_empty(heap, (size_t)(slot - heap->blocks));
}

void heap_reset(struct heap *heap)
{
	FOR_EACH (struct heap_share, share, &heap->shares)
		share->allocations = 0;
	heap->most_live = heap->live;
	heap->peak++;
}

void heap_measure(const struct heap *heap, uint32_t owner, uint64_t values[MEASURE_COUNT])
{
	if (owner >= BYTES_COUNT(struct heap_share, &heap->shares))
		return;
	const struct heap_share *share = &BYTES_ITEMS(struct heap_share, &heap->shares)[owner];
	values[MEASURE_ALLOCATIONS] =
		share->allocations < 0x1p63 ? (uint64_t)(share->allocations + 0.5) : INT64_MAX;
	values[MEASURE_LIVE] = share->live;
	values[MEASURE_PEAK] = share->peak == heap->peak ? share->at_peak : share->live;
}

void heap_chart(struct heap *heap, uint64_t from_ns, uint64_t to_ns, struct bytes *points)
{
	if (!heap->point_count)
		return;
	chart_advance(heap, to_ns);
	for (uint64_t i = from_ns >> heap->point_shift; i <= to_ns >> heap->point_shift; i++)
		BYTES_APPEND(points, struct profile_heap_point, i << heap->point_shift,
			     heap->points[i]);
}
