// The last few seconds of a live profile, as a queue of short profiles.
#pragma once

#include "trigger/profile/profile.h"

enum {
	TOP_SLICES_MAX = 120
};

// Zero, with a length, is empty.
struct top_window {
	uint64_t length_ns;
	uint64_t span_ns; // What the slices cover.
	size_t count;
	struct top_slice {
		struct profile profile;
		uint64_t span_ns;
	} slices[TOP_SLICES_MAX]; // The oldest first.
};

// Its text belongs to the window.
struct top_row {
	const char *function, *module;
	uint64_t self, total;
	uint32_t height; // As in profile_rank.
};

// One measure, summed over a window.
struct top_table {
	enum measure measure;
	struct profile_total whole;
	struct bytes rows; // Of struct top_row, the hottest first.
};

// Takes over the profile, and lets go of the slices that it pushes out.
void top_window_add(struct top_window *window, const struct profile *profile, uint64_t span_ns);
void top_window_clear(struct top_window *window);

// The one after `measure` that the window has samples for, going round; or `measure` again.
enum measure top_window_next_measure(const struct top_window *window, enum measure measure);

// Fills in the table for its measure, by self or by total.
bool top_window_rank(const struct top_window *window, bool by_total, struct top_table *table,
		     struct profattach_error *err);
