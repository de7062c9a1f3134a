// Cuts the recording into slices, takes keys, and draws or prints the view when it changes.
#include "trigger/cli/top_live.h"

#include <sys/eventfd.h>
#include <sys/param.h>

enum {
	NOTICES_SIZE_MAX = 16 << 10
};

void top_release(struct top *top)
{
	top_window_clear(&top->window);
	collector_destroy(top->collector);
	bytes_release(&top->view.table.rows);
	bytes_release(&top->view.notices);
}

static void stop(const struct top *top)
{
	(void)eventfd_write(top->invocation->operation.cancel_fd, 1);
}

// Each is told once: on the screen if there is to be one, and always on standard error.
void top_notice(void *context, const char *text)
{
	struct top *top = context;
	struct bytes *notices = &top->view.notices;
	size_t size = strlen(text) + 1;
	if (notices->size > NOTICES_SIZE_MAX ||
	    (notices->size && memmem(notices->data, notices->size, text, size)))
		return;
	bytes_append(notices, text, size);
	if (!top->has_screen)
		operation_notice(&top->invocation->operation, "%s", text);
}

static bool rank(struct top *top, struct profattach_error *err)
{
	top->view.span_ns = top->window.span_ns;
	return top_window_rank(&top->window, top->view.by_total, &top->view.table, err);
}

static bool slice_end(struct top *top, struct profattach_error *err)
{
	struct profile profile;
	if (!collector_profile(top->collector, PROFILE_BY_FUNCTION, &profile, err))
		return false;
	collector_reset(top->collector);
	uint64_t span_ns = top->view.elapsed_ns - top->slice_start_ns;
	top->slice_start_ns = top->view.elapsed_ns;
	top->view.dropped += profile.dropped;
	for (size_t i = 0; i < profile.note_count; i++)
		top_notice(top, profile.notes[i]);
	if (top->view.paused) {
		profile_release(&profile);
		return true;
	}
	if (top->resumed)
		top_window_clear(&top->window);
	top->resumed = false;
	if (!top->measure_chosen && profile.entry_count) {
		top->view.table.measure = profile_default_measure(&profile);
		top->measure_chosen = true;
	}
	top_window_add(&top->window, &profile, span_ns);
	return rank(top, err);
}

static bool snapshot_print(struct top *top, struct profattach_error *err)
{
	SCOPED_BYTES struct bytes text = { 0 };
	if (top->invocation->json) {
		cli_print_json(top_view_json(&top->view));
	} else {
		top_view_text(&top->view, &text);
		if (text.failed)
			return fail_memory(err);
		(void)fwrite(text.data, 1, text.size, stdout);
	}
	if (cli_stdout_flush(err))
		return true;
	// As with `| head`, which is a way to end it and no failure.
	top->reader_gone = err->os_errno == EPIPE;
	return false;
}

static bool key_take(struct top *top, int key, struct profattach_error *err)
{
	struct top_view *view = &top->view;
	size_t room = top_view_room(view, top->size);
	switch (key) {
	case 'q':
		stop(top);
		return true;
	case 'p':
	case ' ':
		top->resumed = view->paused;
		view->paused = !view->paused;
		return true;
	case KEY_UP:
	case KEY_PAGE_UP:
		view->first_row -= MIN(view->first_row, key == KEY_UP ? 1 : room);
		return true;
	case KEY_DOWN:
	case KEY_PAGE_DOWN:
		view->first_row += key == KEY_DOWN ? 1 : room;
		return true;
	case KEY_END:
		view->first_row = BYTES_COUNT(struct top_row, &view->table.rows);
		return true;
	case KEY_HOME:
		break;
	case 's':
		view->by_total = !view->by_total;
		break;
	case 'm':
		view->table.measure = top_window_next_measure(&top->window, view->table.measure);
		break;
	case 'r':
		if (!slice_end(top, err))
			return false;
		top_window_clear(&top->window);
		top->next_refresh_ns = view->elapsed_ns + top->interval_ns;
		view->dropped = 0;
		view->paused = false;
		break;
	default:
		return true;
	}
	view->first_row = 0;
	return rank(top, err);
}

static bool screen_update(struct top *top, bool changed, struct profattach_error *err)
{
	changed |= terminal_enter();
	struct terminal_size size = terminal_size();
	changed |= size.columns != top->size.columns || size.rows != top->size.rows;
	top->size = size;
	for (int key; (key = terminal_key()) != KEY_NONE; changed = true)
		if (!key_take(top, key, err))
			return false;
	if (!changed)
		return true;
	size_t rows = BYTES_COUNT(struct top_row, &top->view.table.rows);
	size_t last_first_row = rows - MIN(rows, top_view_room(&top->view, size));
	top->view.first_row = MIN(top->view.first_row, last_first_row);
	SCOPED_BYTES struct bytes frame = { 0 };
	top_view_screen(&top->view, size, &frame);
	if (frame.failed)
		return fail_memory(err);
	terminal_draw(frame.data, frame.size);
	return true;
}

static bool tick(struct top *top, struct profattach_error *err)
{
	bool due = top->view.elapsed_ns >= top->next_refresh_ns;
	if (due) {
		uint64_t late_ns = (top->view.elapsed_ns - top->next_refresh_ns) % top->interval_ns;
		top->next_refresh_ns = top->view.elapsed_ns - late_ns + top->interval_ns;
		if (!slice_end(top, err))
			return false;
	}
	if (top->has_screen)
		return screen_update(top, due, err);
	return !due || snapshot_print(top, err);
}

void top_progress(void *context, const struct record_progress *totals)
{
	struct top *top = context;
	top->view.elapsed_ns = totals->elapsed_ns;
	top->view.processes = totals->processes;
	if (!top->failed && !tick(top, &top->failure)) {
		top->failed = true;
		stop(top);
	}
}

void top_leave_screen(const struct top *top)
{
	terminal_leave();
	for (size_t at = 0; top->has_screen && at < top->view.notices.size;) {
		const char *text = (const char *)top->view.notices.data + at;
		operation_notice(&top->invocation->operation, "%s", text);
		at += strlen(text) + 1;
	}
}

bool top_finish(struct top *top, const struct record_result *result, struct profattach_error *err)
{
	if (top->has_screen && result->ending == RECORD_STOPPED)
		return true;
	bool just_printed = !top->has_screen && top->window.count &&
			    result->totals.elapsed_ns < top->slice_start_ns + TOP_INTERVAL_MIN_NS;
	top->view.elapsed_ns = result->totals.elapsed_ns;
	return just_printed || (slice_end(top, err) && snapshot_print(top, err));
}
