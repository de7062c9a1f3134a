// Lays out the live view as a screen, as plain text or as JSON.
#include "trigger/cli/top_view.h"

#include "common/clock.h"
#include "trigger/report/emit.h"
#include "trigger/report/facts.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>
#include <unistr.h>
#include <uniwidth.h>

#define BOLD "\033[1m"
#define REVERSE "\033[7m"
#define YELLOW "\033[33m"

enum {
	OTHER_LINES = 5, // Two of facts, a blank one, the headings and the keys.
	NOTICES_SHOWN = 3,
	MODULE_COLUMNS_MAX = 24,
	AMOUNTS_FROM_COLUMNS = 100,
	MODULES_FROM_COLUMNS = 60,
	NO_EDGE = 1 << 30,
};

struct layout {
	struct bytes *out;
	struct bytes line; // Safe to print, but not yet cut to the screen.
	size_t columns, module_columns;
	size_t lines_left;
};

static size_t width_of(const struct bytes *text)
{
	return text->size ? (size_t)u8_width(text->data, text->size, "UTF-8") : 0;
}

// Appends at most `columns` of the text, with an ellipsis if that is not all. Returns how many.
static size_t append_cut(struct bytes *out, const struct bytes *text, size_t columns)
{
	size_t used = width_of(text), size = text->size;
	bool cut = used > columns;
	if (cut) {
		used = size = 0;
		for (ucs4_t code; size < text->size;) {
			int length = u8_mbtouc(&code, text->data + size, text->size - size);
			size_t width = (size_t)MAX(uc_width(code, "UTF-8"), 0);
			if (used + width >= columns)
				break;
			used += width;
			size += (size_t)length;
		}
	}
	bytes_append(out, text->data, size);
	if (cut)
		emit_text(out, "…");
	return used + cut;
}

static void append_blanks(struct bytes *out, size_t count)
{
	while (count--)
		emit_text(out, " ");
}

static void append_name(struct bytes *out, const char *name)
{
	text_append_visible(out, name, strlen(name));
}

__attribute__((format(printf, 2, 3))) static void say(struct layout *layout, const char *format,
						      ...)
{
	char text[160];
	va_list arguments;
	va_start(arguments, format);
	(void)vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	emit_text(&layout->line, text);
}

// On a screen each line is filled to the edge, which wipes the frame before without a flicker.
static void line_end(struct layout *layout, const char *style)
{
	if (layout->columns == NO_EDGE) {
		bytes_append(layout->out, layout->line.data, layout->line.size);
		emit_text(layout->out, "\n");
	} else if (layout->lines_left) {
		emit_text(layout->out, style);
		size_t used = append_cut(layout->out, &layout->line, layout->columns);
		append_blanks(layout->out, layout->columns - used);
		emit_text(layout->out, --layout->lines_left ? "\033[m\r\n" : "\033[m");
	}
	layout->line.size = 0;
}

static void say_facts(struct layout *layout, const struct top_view *view)
{
	uint64_t seconds = view->elapsed_ns / NS_PER_S;
	say(layout, "%" PRIu64 ":%02" PRIu64 "  PID %" PRIu64, seconds / 60, seconds % 60,
	    view->pid);
	if (view->processes > 1)
		say(layout, " and %u more", view->processes - 1);
	say(layout, "  ");
	append_name(&layout->line, view->command);
	line_end(layout, BOLD);

	enum measure measure = view->table.measure;
	const struct profile_total *whole = &view->table.whole;
	if (!view->span_ns) {
		say(layout, "Collecting samples");
		line_end(layout, "");
		return;
	}
	say(layout, "%s", measures[measure].title);
	bool windowed = measure != MEASURE_LIVE && measure != MEASURE_PEAK;
	if (windowed)
		say(layout, ", last %.1f s", (double)view->span_ns / NS_PER_S);
	say(layout, ": %s", MEASURE_TEXT(measures[measure].unit, whole->value));
	if (measure == MEASURE_CPU)
		say(layout, " (%.0f%% of a core)", percent(whole->value, view->span_ns));
	if (windowed)
		say(layout, ", %s samples", MEASURE_TEXT(UNIT_COUNT, whole->samples));
	say(layout, ", %s dropped", MEASURE_TEXT(UNIT_COUNT, view->dropped));
	if (whole->cut)
		say(layout, ", %.1f%% on cut stacks", percent(whole->cut, whole->value));
	line_end(layout, "");
}

static void say_names(struct layout *layout, const char *module, const char *function)
{
	if (layout->columns >= MODULES_FROM_COLUMNS) {
		SCOPED_BYTES struct bytes text = { 0 };
		append_name(&text, module);
		size_t room = layout->columns == NO_EDGE ? NO_EDGE : layout->module_columns;
		size_t used = append_cut(&layout->line, &text, room);
		append_blanks(&layout->line, MAX(layout->module_columns, used) - used + 2);
	}
	append_name(&layout->line, function);
}

static void say_table(struct layout *layout, const struct top_view *view, size_t first,
		      size_t count)
{
	const struct top_table *table = &view->table;
	const struct top_row *rows = BYTES_ITEMS(struct top_row, &table->rows);
	size_t end = MIN(first + count, BYTES_COUNT(struct top_row, &table->rows));
	SCOPED_BYTES struct bytes module = { 0 };
	layout->module_columns = strlen("Module");
	for (size_t i = first; i < end; i++) {
		module.size = 0;
		append_name(&module, rows[i].module);
		layout->module_columns = MAX(layout->module_columns, width_of(&module));
	}
	layout->module_columns =
		MIN(layout->module_columns, MIN(MODULE_COLUMNS_MAX, layout->columns / 5));

	bool amounts = layout->columns >= AMOUNTS_FROM_COLUMNS;
	int width = amounts ? 18 : 7;
	say(layout, "%*s %*s  ", width, view->by_total ? "Self" : "[Self]", width,
	    view->by_total ? "[Total]" : "Total");
	say_names(layout, "Module", "Function");
	line_end(layout, REVERSE);
	for (size_t i = first; i < end; i++) {
		const uint64_t values[] = { rows[i].self, rows[i].total };
		for (size_t at = 0; at < COUNT_OF(values); at++) {
			if (amounts)
				say(layout, "%10s ",
				    MEASURE_TEXT(measures[table->measure].unit, values[at]));
			say(layout, "%6.1f%% ", percent(values[at], table->whole.value));
		}
		say(layout, " ");
		say_names(layout, rows[i].module, rows[i].function);
		line_end(layout, "");
	}
	if (!table->rows.size && view->span_ns) {
		say(layout, "No samples%s",
		    table->measure == MEASURE_CPU ? ": it is idle. '-e wall' shows where it waits."
						  : ".");
		line_end(layout, "");
	}
}

static size_t notices_count(const struct top_view *view)
{
	size_t count = 0;
	FOR_EACH (const char, letter, &view->notices)
		count += !*letter;
	return count;
}

size_t top_view_room(const struct top_view *view, struct terminal_size size)
{
	size_t others = OTHER_LINES + MIN(notices_count(view), NOTICES_SHOWN);
	return size.rows > others ? size.rows - others : 0;
}

void top_view_screen(const struct top_view *view, struct terminal_size size, struct bytes *out)
{
	struct layout layout = { .out = out, .columns = size.columns, .lines_left = size.rows };
	emit_text(out, "\033[H");
	say_facts(&layout, view);
	const char *notice = (const char *)view->notices.data;
	for (size_t left = notices_count(view); left; left--, notice += strlen(notice) + 1) {
		if (left <= NOTICES_SHOWN) {
			append_name(&layout.line, notice);
			line_end(&layout, YELLOW);
		}
	}
	line_end(&layout, "");
	say_table(&layout, view, view->first_row, top_view_room(view, size));
	while (layout.lines_left > 1)
		line_end(&layout, "");
	say(&layout, "%sq quit  s sort  m measure  p %s  r reset  ↑↓ scroll",
	    view->paused ? "PAUSED  " : "", view->paused ? "resume" : "pause");
	line_end(&layout, view->paused ? REVERSE : BOLD);
	bytes_release(&layout.line);
}

void top_view_text(const struct top_view *view, struct bytes *out)
{
	struct layout layout = { .out = out, .columns = NO_EDGE };
	say_facts(&layout, view);
	say_table(&layout, view, 0, view->limit);
	line_end(&layout, "");
	bytes_release(&layout.line);
}

json_object *top_view_json(const struct top_view *view)
{
	const struct top_table *table = &view->table;
	json_object *object = json_object_new_object();
	json_set_number(object, "pid", view->pid);
	json_set_text(object, "command", view->command);
	json_set_number(object, "elapsed_ns", view->elapsed_ns);
	json_set_number(object, "window_ns", view->span_ns);
	json_set_number(object, "dropped", view->dropped);
	json_set_text(object, "measure", measures[table->measure].name);
	json_set_text(object, "unit", facts_unit_name(table->measure));
	json_set_number(object, "total", table->whole.value);
	json_set_number(object, "samples", table->whole.samples);
	json_set_number(object, "unsampled", table->whole.unsampled);
	json_set_number(object, "cut", table->whole.cut);
	json_object *functions = json_set_array(object, "functions");
	FOR_EACH (const struct top_row, row, &table->rows) {
		if (json_object_array_length(functions) == view->limit)
			break;
		json_object *item = json_object_new_object();
		json_set_text(item, "function", row->function);
		json_set_text(item, "module", row->module);
		json_set_number(item, "self", row->self);
		json_set_number(item, "total", row->total);
		json_object_array_add(functions, item);
	}
	return object;
}
