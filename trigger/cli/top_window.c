// Keeps the newest slices of a live profile, and ranks the functions in them.
#include "trigger/cli/top_window.h"

static void drop_oldest(struct top_window *window)
{
	window->span_ns -= window->slices[0].span_ns;
	profile_release(&window->slices[0].profile);
	memmove(window->slices, window->slices + 1, --window->count * sizeof(*window->slices));
}

void top_window_add(struct top_window *window, const struct profile *profile, uint64_t span_ns)
{
	// A slice goes when most of it lies outside the window, as their lengths vary a little.
	while (window->count == TOP_SLICES_MAX ||
	       (window->count &&
		window->span_ns + span_ns - window->slices[0].span_ns / 2 > window->length_ns))
		drop_oldest(window);
	window->slices[window->count++] = (struct top_slice){ *profile, span_ns };
	window->span_ns += span_ns;
}

void top_window_clear(struct top_window *window)
{
	while (window->count)
		drop_oldest(window);
}

static bool has_samples(const struct top_window *window, enum measure measure)
{
	for (size_t i = 0; i < window->count; i++) {
		const struct profile_total *totals = window->slices[i].profile.totals;
		if (totals[measures[measure].kind].value || totals[measure].value)
			return true;
	}
	return false;
}

enum measure top_window_next_measure(const struct top_window *window, enum measure measure)
{
	enum measure next = measure;
	// A peak means little for a stretch of time that keeps moving.
	do
		next = (next + 1) % MEASURE_COUNT;
	while (next != measure && (next == MEASURE_PEAK || !has_samples(window, next)));
	return next;
}

// `names` numbers the table's rows by function and module.
static bool table_add(struct top_table *table, struct intern *names, const struct profile *profile,
		      struct profattach_error *err)
{
	SCOPED_BYTES struct bytes ranks = { 0 }, key = { 0 };
	if (!profile_rank(profile, table->measure, &ranks, err))
		return false;
	FOR_EACH (const struct profile_rank, rank, &ranks) {
		const struct profile_frame *frame = &profile->frames[rank->frame];
		key.size = 0;
		bytes_append(&key, frame->function, strlen(frame->function) + 1);
		bytes_append(&key, frame->module, strlen(frame->module));
		uint32_t number = intern_add(names, key.data, key.size);
		if (number == BYTES_COUNT(struct top_row, &table->rows))
			BYTES_APPEND(&table->rows, struct top_row, frame->function, frame->module);
		if (number == INTERN_NONE || key.failed || table->rows.failed)
			return fail_memory(err);
		struct top_row *row = &BYTES_ITEMS(struct top_row, &table->rows)[number];
		if (!row->total || rank->height < row->height)
			row->height = rank->height;
		row->self += rank->self;
		row->total += rank->total;
	}
	const struct profile_total *whole = &profile->totals[table->measure];
	table->whole.value += whole->value;
	table->whole.samples += whole->samples;
	table->whole.cut += whole->cut;
	table->whole.unsampled += whole->unsampled;
	return true;
}

static int row_compare(const void *one, const void *other, void *by_total)
{
	const struct top_row *a = one, *b = other;
	if (a->total != b->total && (*(bool *)by_total || a->self == b->self))
		return a->total < b->total ? 1 : -1;
	if (a->self != b->self)
		return a->self < b->self ? 1 : -1;
	if (a->height != b->height)
		return a->height < b->height ? -1 : 1;
	return strcmp(a->function, b->function);
}

bool top_window_rank(const struct top_window *window, bool by_total, struct top_table *table,
		     struct profattach_error *err)
{
	table->rows.size = 0;
	table->whole = (struct profile_total){ 0 };
	// Live bytes are a level and not a flow, so slices of them do not add up.
	bool newest_only = table->measure == MEASURE_LIVE || table->measure == MEASURE_PEAK;
	SCOPED(intern_release) struct intern names = { 0 };
	for (size_t i = newest_only && window->count ? window->count - 1 : 0; i < window->count;
	     i++)
		if (!table_add(table, &names, &window->slices[i].profile, err))
			return false;
	if (table->rows.size)
		qsort_r(table->rows.data, BYTES_COUNT(struct top_row, &table->rows),
			sizeof(struct top_row), row_compare, &by_total);
	return true;
}
