// Borrows the terminal for a full-screen view, and gives it back however the program ends or stops.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Beyond plain characters.
enum {
	KEY_NONE,
	KEY_UP = 256,
	KEY_DOWN,
	KEY_PAGE_UP,
	KEY_PAGE_DOWN,
	KEY_HOME,
	KEY_END,
};

struct terminal_size {
	unsigned columns, rows;
};

// Whether standard output is a terminal that can move its cursor.
bool terminal_is_usable(void);

// Takes the screen, for the first time or after a Ctrl+Z. True when it needs drawing afresh.
bool terminal_enter(void);
void terminal_leave(void);

struct terminal_size terminal_size(void);

// Writes a whole frame, unless the screen has been given back meanwhile.
void terminal_draw(const void *frame, size_t size);

// Never waits.
int terminal_key(void);
