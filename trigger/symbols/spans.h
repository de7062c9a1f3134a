// Address ranges laid over one another, of which the latest wins. Adding and finding take constant
// time in any order. Zero is a valid empty value.
#pragma once

#include "trigger/base/intern.h"

struct span {
	uint64_t start, end;
	uint64_t value;
};

struct spans {
	struct bytes spans;  // struct span, in order of arrival.
	struct intern cells; // A range is listed in the one or two cells of its size that it meets.
	struct bytes heads;  // For each cell, its latest link.
	struct bytes links;
	uint32_t levels; // A bit for each size of cell in use.
};

void spans_release(struct spans *spans);

// `owner` keeps separate address spaces apart. An empty range is ignored.
void spans_add(struct spans *spans, uint32_t owner, struct span span);

// The latest range that holds `address`, or NULL. Valid until the next addition.
const struct span *spans_find(const struct spans *spans, uint32_t owner, uint64_t address);
