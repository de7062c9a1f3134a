// Ranks functions, finds the callers and callees of one, and compares two profiles.
#include "trigger/report/table.h"

#include "trigger/report/emit.h"
#include "trigger/report/facts.h"

#include <math.h>

enum closeness {
	UNLIKE,
	HAS_PART,
	HAS_BARE_NAME, // "add" for "Cart::add(int)".
	SAME,
};

static enum closeness closeness_of(const struct profile_frame *frame, const char *wanted)
{
	const char *function = frame->function;
	size_t module_size = strlen(frame->module);
	if (strncmp(wanted, frame->module, module_size) == 0 && wanted[module_size] == '!')
		wanted += module_size + 1;
	if (strcmp(function, wanted) == 0)
		return SAME;
	size_t size = strlen(wanted);
	for (const char *at = function; size && (at = strstr(at, wanted)); at++)
		if ((at == function || strchr(":. ", at[-1])) && strchr("(<", at[size]))
			return HAS_BARE_NAME;
	return strcasestr(function, wanted) ? HAS_PART : UNLIKE;
}

bool table_find_function(const struct report *report, const char **function_out,
			 struct profattach_error *err)
{
	const char *wanted = report->options->function, *best = NULL, *rival = NULL;
	enum closeness best_closeness = UNLIKE;
	const struct profile *profiles[] = { report->profile, report->baseline };
	for (size_t i = 0; i < COUNT_OF(profiles) && profiles[i]; i++) {
		for (size_t n = 0; n < profiles[i]->frame_count; n++) {
			const struct profile_frame *frame = &profiles[i]->frames[n];
			enum closeness closeness = closeness_of(frame, wanted);
			if (closeness > best_closeness) {
				best_closeness = closeness;
				best = frame->function;
				rival = NULL;
			} else if (best && closeness == best_closeness &&
				   strcmp(best, frame->function) != 0) {
				rival = frame->function;
			}
		}
	}
	if (!best)
		return fail(err, PROFATTACH_FAILED, 0,
			    "take a name from the report without --function",
			    "no stack has a function like '%s'", wanted);
	if (rival)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "give --function more of the name",
			    "'%s' fits several functions, such as '%.400s' and '%.400s'", wanted,
			    best, rival);
	*function_out = best;
	return true;
}

enum side {
	CALLERS,
	CALLEES,
	FUNCTIONS,
};

// As profile_rank, for the frames on one side of `function`. Each counts once in a stack.
static bool neighbours_rank(const struct profile *profile, enum measure measure,
			    const char *function, enum side side, struct bytes *ranks_out,
			    struct profattach_error *err)
{
	struct neighbour {
		uint64_t self, total;
		size_t last_entry; // Plus one.
		bool wanted;
	};
	SCOPED_FREE struct neighbour *all = calloc(profile->frame_count + 1, sizeof(*all));
	if (!all)
		return fail_memory(err);
	for (size_t i = 0; i < profile->frame_count; i++)
		all[i].wanted = strcmp(profile->frames[i].function, function) == 0;
	for (size_t i = 0; i < profile->entry_count; i++) {
		uint64_t value = profile->entries[i].values[measure];
		const struct profile_stack *stack = &profile->stacks[profile->entries[i].stack];
		for (uint32_t level = 1; value && level < stack->depth; level++) {
			struct neighbour *caller = &all[stack->frames[level - 1]];
			struct neighbour *callee = &all[stack->frames[level]];
			if (!(side == CALLERS ? callee : caller)->wanted)
				continue;
			struct neighbour *other = side == CALLERS ? caller : callee;
			other->self += level + 1 == stack->depth ? value : 0;
			other->total += other->last_entry == i + 1 ? 0 : value;
			other->last_entry = i + 1;
		}
	}
	for (uint32_t i = 0; i < profile->frame_count; i++)
		if (all[i].total)
			BYTES_APPEND(ranks_out, struct profile_rank, i, all[i].self, all[i].total);
	return !ranks_out->failed || fail_memory(err);
}

struct query {
	const struct report *report;
	enum measure measure;
	enum side side;
};

static bool ranks_get(const struct query *query, const struct profile *profile,
		      struct bytes *ranks_out, struct profattach_error *err)
{
	return query->side == FUNCTIONS
		       ? profile_rank(profile, query->measure, ranks_out, err)
		       : neighbours_rank(profile, query->measure, query->report->function,
					 query->side, ranks_out, err);
}

// `rows` has one row for each frame of the newer profile. Frames that it lacks are added.
static bool baseline_add(const struct query *query, struct bytes *rows,
			 struct profattach_error *err)
{
	const struct profile *baseline = query->report->baseline;
	SCOPED_BYTES struct bytes ranks = { 0 }, pairs = { 0 };
	if (!ranks_get(query, baseline, &ranks, err) ||
	    !profile_pair_frames(query->report->profile, baseline, &pairs, err))
		return false;
	FOR_EACH (const struct profile_rank, rank, &ranks) {
		uint32_t pair = BYTES_ITEMS(uint32_t, &pairs)[rank->frame];
		struct table_row *row = pair == INTERN_NONE
						? bytes_extend(rows, sizeof(*row))
						: &BYTES_ITEMS(struct table_row, rows)[pair];
		if (!row)
			return fail_memory(err);
		row->frame = &baseline->frames[rank->frame];
		row->old_self = rank->self;
		row->old_total = rank->total;
	}
	return true;
}

// Shares are compared, so that two recordings need not be equally long.
static double weight_of(const struct query *query, uint64_t value, uint64_t old_value)
{
	const struct report *report = query->report;
	if (!report->baseline)
		return (double)value;
	return fabs(percent(value, report->profile->totals[query->measure].value) -
		    percent(old_value, report->baseline->totals[query->measure].value));
}

static int row_compare(const void *one, const void *other, void *context)
{
	const struct query *query = context;
	const struct table_row *rows[] = { one, other };
	bool by_total = query->side != FUNCTIONS || query->report->options->by_total;
	double keys[2][3];
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		keys[i][by_total] = weight_of(query, rows[i]->self, rows[i]->old_self);
		keys[i][!by_total] = weight_of(query, rows[i]->total, rows[i]->old_total);
		keys[i][2] = (double)rows[i]->self - (double)rows[i]->old_self;
	}
	for (size_t i = 0; i < COUNT_OF(keys[0]); i++)
		if (fabs(keys[0][i] - keys[1][i]) > 1e-9)
			return keys[0][i] < keys[1][i] ? 1 : -1;
	// An allocator's callers all tie, and the nearest say the most.
	if (rows[0]->height != rows[1]->height)
		return rows[0]->height < rows[1]->height ? -1 : 1;
	int order = strcmp(rows[0]->frame->function, rows[1]->frame->function);
	return order ? order : rows[0]->frame->line < rows[1]->frame->line ? -1 : 1;
}

static bool rows_create(struct query *query, uint64_t limit, struct bytes *rows_out,
			struct profattach_error *err)
{
	const struct profile *profile = query->report->profile;
	SCOPED_BYTES struct bytes ranks = { 0 };
	if (!ranks_get(query, profile, &ranks, err))
		return false;
	struct table_row *rows = bytes_extend(rows_out, profile->frame_count * sizeof(*rows));
	if (!rows)
		return fail_memory(err);
	FOR_EACH (const struct profile_rank, rank, &ranks)
		rows[rank->frame] = (struct table_row){ &profile->frames[rank->frame], rank->self,
							rank->total, .height = rank->height };
	if (query->report->baseline && !baseline_add(query, rows_out, err))
		return false;

	size_t count = 0;
	rows = BYTES_ITEMS(struct table_row, rows_out);
	FOR_EACH (const struct table_row, row, rows_out)
		if (row->frame && (query->side != FUNCTIONS || !query->report->function ||
				   strcmp(row->frame->function, query->report->function) == 0))
			rows[count++] = *row;
	qsort_r(rows, count, sizeof(*rows), row_compare, query);
	rows_out->size = (count < limit ? count : limit) * sizeof(*rows);
	return true;
}

bool table_create(const struct report *report, enum measure measure, uint64_t limit,
		  struct table *table_out, struct profattach_error *err)
{
	struct bytes *sides[] = { [CALLERS] = &table_out->callers,
				  [CALLEES] = &table_out->callees,
				  [FUNCTIONS] = &table_out->functions };
	for (enum side side = report->function ? CALLERS : FUNCTIONS; side <= FUNCTIONS; side++)
		if (!rows_create(&(struct query){ report, measure, side }, limit, sides[side], err))
			return false;
	return true;
}

void table_release(struct table *table)
{
	bytes_release(&table->functions);
	bytes_release(&table->callers);
	bytes_release(&table->callees);
}
