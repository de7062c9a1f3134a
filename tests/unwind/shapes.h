// The functions that shapes.c exports.
#pragma once

static const char *const shape_names[] = { "plain",    "buffer",  "pages",    "huge",
					   "variable", "aligned", "realigned" };
