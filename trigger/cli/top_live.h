// Keeps the live view up to date while its recording runs.
#pragma once

#include "common/clock.h"
#include "trigger/cli/command.h"
#include "trigger/cli/top_view.h"

#define TOP_INTERVAL_MIN_NS (100 * NS_PER_MS)

struct top {
	const struct invocation *invocation;
	struct collector *collector;
	struct top_window window;
	struct top_view view;
	uint64_t interval_ns, slice_start_ns, next_refresh_ns; // Since the recording began.
	bool measure_chosen;				       // Or else it is the first with data.
	bool resumed; // The window is from before a pause, and goes when there is something newer.
	bool has_screen;
	struct terminal_size size;
	bool failed, reader_gone;
	struct profattach_error failure;
};

void top_release(struct top *top);

// The recording's callbacks. `context` is the struct top.
void top_notice(void *context, const char *text);
void top_progress(void *context, const struct record_progress *totals);

// Gives the terminal back, and repeats on standard error the notices that went with the screen.
void top_leave_screen(const struct top *top);

// Leaves the last view behind, unless the user ended it and has seen enough.
bool top_finish(struct top *top, const struct record_result *result, struct profattach_error *err);
