// The hottest functions, as text and as JSON.
#include "trigger/report/emit.h"
#include "trigger/report/facts.h"
#include "trigger/report/formats.h"
#include "trigger/report/table.h"

#include <unistr.h>

enum {
	ROWS_ALONE = 20,
	ROWS_AMONG_SEVERAL = 10,
	MODULE_WIDTH_MAX = 40,
};

// Which tables there are, and how long.
struct plan {
	enum measure measures[MEASURE_COUNT];
	size_t count;
	uint64_t limit;
};

static struct plan plan_of(const struct report *report)
{
	const struct report_options *options = report->options;
	struct plan plan = { .measures = { report->measure }, .count = 1 };
	for (enum measure measure = 0; !options->measure && measure < MEASURE_COUNT; measure++) {
		bool part_of_wall = measure == MEASURE_RUNNING || measure == MEASURE_WAITING;
		bool present = report->profile->totals[measure].samples ||
			       (report->baseline && report->baseline->totals[measure].samples);
		if (present && !part_of_wall && measure != report->measure)
			plan.measures[plan.count++] = measure;
	}
	plan.limit = options->limit   ? options->limit
		     : plan.count > 2 ? ROWS_AMONG_SEVERAL
				      : ROWS_ALONE;
	return plan;
}

static void values_print(const struct report *report, enum measure measure,
			 const struct table_row *row, bool by_total, FILE *out)
{
	enum measure_unit unit = measures[measure].unit;
	uint64_t whole = report->profile->totals[measure].value;
	if (!report->baseline) {
		(void)fprintf(out, "%6.1f%% %10s %6.1f%% %10s", percent(row->self, whole),
			      MEASURE_TEXT(unit, row->self), percent(row->total, whole),
			      MEASURE_TEXT(unit, row->total));
		return;
	}
	uint64_t now = by_total ? row->total : row->self;
	uint64_t old = by_total ? row->old_total : row->old_self;
	double share = percent(now, whole);
	double old_share = percent(old, report->baseline->totals[measure].value);
	(void)fprintf(out, "%+7.1f %6.1f%% %10s %6.1f%% %10s", share - old_share, old_share,
		      MEASURE_TEXT(unit, old), share, MEASURE_TEXT(unit, now));
}

// Leaves the module's visible name in `text`, and returns how many characters it has.
static int module_spell(struct bytes *text, const struct table_row *row)
{
	text->size = 0;
	text_append_visible(text, row->frame->module, strlen(row->frame->module));
	return text->size ? (int)u8_mbsnlen(text->data, text->size) : 0;
}

static bool rows_print(const struct report *report, enum measure measure, const struct bytes *rows,
		       const char *heading, bool by_total, FILE *out, struct profattach_error *err)
{
	if (!rows->size)
		return true;
	SCOPED_BYTES struct bytes text = { 0 }, name = { 0 };
	int width = (int)strlen("Module");
	FOR_EACH (const struct table_row, row, rows) {
		int size = module_spell(&text, row);
		width = size > width && size <= MODULE_WIDTH_MAX ? size : width;
	}
	if (report->baseline)
		(void)fprintf(out, "\n%7s %18s %18s", "Change", by_total ? "Old total" : "Old self",
			      by_total ? "New total" : "New self");
	else
		(void)fprintf(out, "\n%18s %18s", "Self", "Total");
	(void)fprintf(out, "  %-*s  %s\n", width, "Module", heading);
	FOR_EACH (const struct table_row, row, rows) {
		values_print(report, measure, row, by_total, out);
		(void)fputs("  ", out);
		for (int size = module_spell(&text, row); size < width; size++)
			emit_text(&text, " ");
		emit_text(&text, "  ");
		name.size = 0;
		emit_frame(&name, row->frame);
		text_append_visible(&text, (char *)name.data, name.size);
		emit_text(&text, "\n");
		if (!emit_finish(&text, out, err))
			return false;
	}
	return true;
}

static const char *emptiness_reason(const struct profile *profile)
{
	if (profile->events != profile->events_unfiltered)
		return " pass the filters";
	for (size_t i = 0; i < profile->fact_count; i++)
		if (!strcmp(profile->facts[i].key, "Profilers") &&
		    !strcmp(profile->facts[i].value, "heap"))
			return ". Too little came from a shared allocator; '--heap-sample 1' "
			       "records every block";
	return ". '--format summary' counts the other events; an idle process uses no CPU time";
}

static bool top_write(const struct report *report, FILE *out, struct profattach_error *err)
{
	struct plan plan = plan_of(report);
	const struct profile *profile = report->profile, *baseline = report->baseline;
	if (baseline) {
		(void)fputs("Old trace\n", out);
		facts_print(baseline, out);
		(void)fputs("\nNew trace\n", out);
	}
	facts_print(profile, out);
	if (!profile->entry_count && !(baseline && baseline->entry_count)) {
		(void)fprintf(out, "\nNo samples%s.\n", emptiness_reason(profile));
		return true;
	}
	for (size_t i = 0; i < plan.count; i++) {
		enum measure measure = plan.measures[i];
		(void)fputs(baseline ? "\nOld  " : "\n", out);
		if (baseline) {
			facts_print_measure(baseline, measure, out);
			(void)fputs("New  ", out);
		}
		facts_print_measure(profile, measure, out);
		SCOPED(table_release) struct table table = { 0 };
		if (!table_create(report, measure, plan.limit, &table, err) ||
		    !rows_print(report, measure, &table.functions, "Function",
				report->options->by_total, out, err) ||
		    !rows_print(report, measure, &table.callers, "Called by", true, out, err) ||
		    !rows_print(report, measure, &table.callees, "Calls", true, out, err))
			return false;
	}
	return true;
}

static void rows_json(const struct report *report, const struct bytes *rows, json_object *array)
{
	FOR_EACH (const struct table_row, row, rows) {
		json_object *object = json_object_new_object();
		json_set_text(object, "function", row->frame->function);
		json_set_text(object, "module", row->frame->module);
		if (report->options->lines) {
			json_set_text(object, "file", row->frame->file);
			json_set_number(object, "line", row->frame->line);
		}
		json_set_number(object, "self", row->self);
		json_set_number(object, "total", row->total);
		if (report->baseline) {
			json_set_number(object, "old_self", row->old_self);
			json_set_number(object, "old_total", row->old_total);
		}
		json_object_array_add(array, object);
	}
}

static bool top_json(const struct report *report, json_object **json_out,
		     struct profattach_error *err)
{
	struct plan plan = plan_of(report);
	SCOPED_JSON json_object *top = facts_json(report->profile);
	if (report->baseline)
		json_set(top, "old", facts_json(report->baseline));
	json_set_text(top, "measure", measures[report->measure].name);
	json_object *tables = json_set_object(top, "measures");
	for (size_t i = 0; i < plan.count; i++) {
		enum measure measure = plan.measures[i];
		SCOPED(table_release) struct table table = { 0 };
		if (!table_create(report, measure, plan.limit, &table, err))
			return false;
		json_object *object = facts_measure_json(report->profile, measure);
		json_set(tables, measures[measure].name, object);
		if (report->baseline)
			json_set_number(object, "old_total",
					report->baseline->totals[measure].value);
		rows_json(report, &table.functions, json_set_array(object, "functions"));
		if (report->function) {
			rows_json(report, &table.callers, json_set_array(object, "callers"));
			rows_json(report, &table.callees, json_set_array(object, "callees"));
		}
	}
	*json_out = json_object_get(top);
	return true;
}

const struct report_format format_top = {
	.name = "top",
	.extensions = { ".txt" },
	.compares = true,
	.factual = true,
	.write = top_write,
	.json = top_json,
};
