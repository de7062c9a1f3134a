// What a trace holds: its facts, the total of each measure, and how many events of each kind.
#include "trigger/report/facts.h"
#include "trigger/report/formats.h"

#include <inttypes.h>

static bool summary_write(const struct report *report, FILE *out, struct profattach_error *err)
{
	(void)err;
	const struct profile *profile = report->profile;
	facts_print(profile, out);
	const char *gap = "\n";
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
		if (profile->totals[measure].samples) {
			(void)fputs(gap, out);
			facts_print_measure(profile, measure, out);
			gap = "";
		}
	}
	if (profile->event_kind_count)
		(void)fprintf(out, "\n%13s  %5s  %s\n", "Count", "Id", "Event");
	for (size_t i = 0; i < profile->event_kind_count; i++) {
		const struct profile_event_count *kind = &profile->event_counts[i];
		(void)fprintf(out, "%13s  %5" PRIu64 "  ", MEASURE_TEXT(UNIT_COUNT, kind->count),
			      kind->id);
		text_print(out, kind->provider);
		(void)fputc('/', out);
		text_print(out, kind->event);
		(void)fputc('\n', out);
	}
	return true;
}

static bool summary_json(const struct report *report, json_object **json_out,
			 struct profattach_error *err)
{
	(void)err;
	const struct profile *profile = report->profile;
	json_object *summary = facts_json(profile);
	json_object *totals = json_set_object(summary, "measures");
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
		if (profile->totals[measure].samples)
			json_set(totals, measures[measure].name,
				 facts_measure_json(profile, measure));

	json_object *counts = json_set_array(summary, "counts");
	for (size_t i = 0; i < profile->event_kind_count; i++) {
		json_object *kind = json_object_new_object();
		json_set_text(kind, "provider", profile->event_counts[i].provider);
		json_set_text(kind, "event", profile->event_counts[i].event);
		json_set_number(kind, "id", profile->event_counts[i].id);
		json_set_number(kind, "count", profile->event_counts[i].count);
		json_object_array_add(counts, kind);
	}
	json_object *threads = json_set_array(summary, "threads");
	for (size_t i = 0; i < profile->thread_count; i++) {
		if (!profile->threads[i].tid)
			continue;
		json_object *thread = json_object_new_object();
		json_set_number(thread, "pid", profile->threads[i].pid);
		json_set_number(thread, "tid", profile->threads[i].tid);
		json_set_text(thread, "name", profile->threads[i].name);
		json_set_text(thread, "process", profile->threads[i].process);
		json_object_array_add(threads, thread);
	}
	json_object *facts = json_set_object(summary, "facts");
	for (size_t i = 0; i < profile->fact_count; i++) {
		SCOPED_JSON json_object *key = text_json(profile->facts[i].key);
		if (key)
			json_set_text(facts, json_object_get_string(key), profile->facts[i].value);
	}
	*json_out = summary;
	return true;
}

const struct report_format format_summary = {
	.name = "summary",
	.factual = true,
	.write = summary_write,
	.json = summary_json,
};
