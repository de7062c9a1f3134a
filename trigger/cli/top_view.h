// One moment of the live view, for a screen, a file or a program.
#pragma once

#include "trigger/base/json.h"
#include "trigger/cli/top_terminal.h"
#include "trigger/cli/top_window.h"

struct top_view {
	uint64_t pid;
	const char *command;
	uint64_t elapsed_ns, span_ns, dropped;
	unsigned processes;
	struct top_table table;
	struct bytes notices; // Texts, each with its NUL.
	bool by_total, paused;
	size_t limit;	  // The most rows in a snapshot.
	size_t first_row; // On the screen.
};

// How many rows of the table fit on the screen.
size_t top_view_room(const struct top_view *view, struct terminal_size size);

// Appends what redraws the whole screen.
void top_view_screen(const struct top_view *view, struct terminal_size size, struct bytes *out);

// Appends plain lines, with no name cut short.
void top_view_text(const struct top_view *view, struct bytes *out);

json_object *top_view_json(const struct top_view *view);
