// A column of a text reply, which has tabs between columns and a line for each row.
#pragma once

#include <stdio.h>

// Prints `text` so that it cannot break the row, and then `after`.
static inline void cell_print(FILE *out, const char *text, char after)
{
	for (; *text; text++)
		(void)fputc(*text == '\t' || *text == '\n' ? ' ' : *text, out);
	(void)fputc(after, out);
}
