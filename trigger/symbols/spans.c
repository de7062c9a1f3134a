// A hierarchy of hashed grids over the address space.
#include "trigger/symbols/spans.h"

enum {
	SMALLEST_CELL_BITS = 8,
	LEVEL_BITS = 5,
	LAST_LEVEL = (63 - SMALLEST_CELL_BITS) / LEVEL_BITS,
	// More than can lie side by side in a cell, so only piles of overlaps lose their oldest.
	CHAIN_MAX = 320,
};

struct cell {
	uint32_t owner, level;
	uint64_t number;
};

struct link {
	uint32_t span;
	uint32_t older; // A link's index plus one, or 0.
};

void spans_release(struct spans *spans)
{
	bytes_release(&spans->spans);
	intern_release(&spans->cells);
	bytes_release(&spans->heads);
	bytes_release(&spans->links);
	spans->levels = 0;
}

static unsigned cell_bits(unsigned level)
{
	return SMALLEST_CELL_BITS + level * LEVEL_BITS;
}

static void cell_add(struct spans *spans, struct cell cell, uint32_t index)
{
	if (!bytes_reserve(&spans->heads, sizeof(uint32_t)) ||
	    !bytes_reserve(&spans->links, sizeof(struct link)))
		return;
	uint32_t number = intern_add(&spans->cells, &cell, sizeof(cell));
	if (number == INTERN_NONE)
		return;
	if (number == BYTES_COUNT(uint32_t, &spans->heads))
		BYTES_APPEND(&spans->heads, uint32_t, 0);

	// Ranges that the new one hides leave the chain, so that reusing addresses does not grow
	// it.
	const struct span *all = BYTES_ITEMS(struct span, &spans->spans), *added = &all[index];
	uint32_t *head = &BYTES_ITEMS(uint32_t, &spans->heads)[number], *next = head;
	for (unsigned kept = 0; *next && kept < CHAIN_MAX;) {
		struct link *link = &BYTES_ITEMS(struct link, &spans->links)[*next - 1];
		if (all[link->span].start >= added->start && all[link->span].end <= added->end) {
			*next = link->older;
		} else {
			next = &link->older;
			kept++;
		}
	}
	*next = 0;
	BYTES_APPEND(&spans->links, struct link, index, *head);
	*head = (uint32_t)BYTES_COUNT(struct link, &spans->links);
}

void spans_add(struct spans *spans, uint32_t owner, struct span span)
{
	if (span.end <= span.start || !bytes_reserve(&spans->spans, sizeof(span)))
		return;
	uint32_t index = (uint32_t)BYTES_COUNT(struct span, &spans->spans);
	bytes_append(&spans->spans, &span, sizeof(span));

	unsigned level = 0;
	while (level < LAST_LEVEL && (span.end - span.start) >> cell_bits(level))
		level++;
	spans->levels |= 1u << level;
	uint64_t first = span.start >> cell_bits(level), last = (span.end - 1) >> cell_bits(level);
	for (uint64_t number = first; number <= last; number++)
		cell_add(spans, (struct cell){ owner, level, number }, index);
}

const struct span *spans_find(const struct spans *spans, uint32_t owner, uint64_t address)
{
	const struct span *latest = NULL;
	for (uint32_t levels = spans->levels; levels; levels &= levels - 1) {
		unsigned level = (unsigned)__builtin_ctz(levels);
		struct cell cell = { owner, level, address >> cell_bits(level) };
		uint32_t number = intern_find(&spans->cells, &cell, sizeof(cell));
		if (number == INTERN_NONE)
			continue;
		for (uint32_t at = BYTES_ITEMS(uint32_t, &spans->heads)[number]; at;) {
			const struct link *link = &BYTES_ITEMS(struct link, &spans->links)[at - 1];
			const struct span *span =
				&BYTES_ITEMS(struct span, &spans->spans)[link->span];
			if (span->start <= address && address < span->end) {
				latest = latest && latest > span ? latest : span;
				break;
			}
			at = link->older;
		}
	}
	return latest;
}
