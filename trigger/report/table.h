// The rows that top shows for one measure.
#pragma once

#include "trigger/report/report.h"

struct table_row {
	const struct profile_frame *frame;
	uint64_t self, total;
	uint64_t old_self, old_total; // In the baseline.
	uint32_t height;	      // As in profile_rank.
};

// Each holds struct table_row. With --function, `functions` has that function alone, and the
// totals of its callers and callees are the part that passes between them and it.
struct table {
	struct bytes functions, callers, callees;
};

// The full name that --function means: it may be any part that only one function has.
bool table_find_function(const struct report *report, const char **function_out,
			 struct profattach_error *err);

bool table_create(const struct report *report, enum measure measure, uint64_t limit,
		  struct table *table_out, struct profattach_error *err);
void table_release(struct table *table);
