// Tells the facts of a recording as text, as JSON and as notices.
#include "trigger/report/facts.h"

#define PARTIAL_TEXT "PARTIAL: the trace has no end; this is what came before the cut"
#define DROPPED_TEXT "DROPPED: %s events (%.1f%% of all) were lost while recording"

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static double dropped_percent(const struct profile *profile)
{
	return percent(profile->dropped, profile->dropped + profile->events_unfiltered);
}

// A tid of 0 stands for a process as a whole.
static uint64_t threads_count(const struct profile *profile)
{
	uint64_t count = 0;
	for (size_t i = 0; i < profile->thread_count; i++)
		count += profile->threads[i].tid != 0;
	return count;
}

static void line_print(FILE *out, const char *heading, const char *text)
{
	(void)fprintf(out, "%-10s", heading);
	text_print(out, text);
	(void)fputc('\n', out);
}

void facts_print(const struct profile *profile, FILE *out)
{
	if (*profile->command)
		line_print(out, "Command:", profile->command);
	uint64_t threads = threads_count(profile);
	(void)fprintf(out, "Recorded: %s, %s thread%s, %s event%s, %s dropped\n",
		      MEASURE_TEXT(UNIT_NANOSECONDS, profile->duration_ns),
		      MEASURE_TEXT(UNIT_COUNT, threads), plural(threads),
		      MEASURE_TEXT(UNIT_COUNT, profile->events), plural(profile->events),
		      MEASURE_TEXT(UNIT_COUNT, profile->dropped));
	if (profile->events != profile->events_unfiltered)
		(void)fprintf(out, "Filtered: from %s events\n",
			      MEASURE_TEXT(UNIT_COUNT, profile->events_unfiltered));
	for (size_t i = 0; i < profile->note_count; i++)
		line_print(out, "Note:", profile->notes[i]);
	if (profile->dropped)
		(void)fprintf(out, DROPPED_TEXT "\n", MEASURE_TEXT(UNIT_COUNT, profile->dropped),
			      dropped_percent(profile));
	if (!profile->complete)
		(void)fputs(PARTIAL_TEXT "\n", out);
}

void facts_notify(const struct profile *profile, const char *prefix,
		  const struct operation *operation)
{
	for (size_t i = 0; i < profile->note_count; i++)
		operation_notice(operation, "%s%s", prefix, profile->notes[i]);
	if (profile->dropped)
		operation_notice(operation, "%s" DROPPED_TEXT, prefix,
				 MEASURE_TEXT(UNIT_COUNT, profile->dropped),
				 dropped_percent(profile));
	if (!profile->complete)
		operation_notice(operation, "%s" PARTIAL_TEXT, prefix);
}

void facts_print_measure(const struct profile *profile, enum measure measure, FILE *out)
{
	const struct measure_info *info = &measures[measure];
	const struct profile_total *total = &profile->totals[measure];
	(void)fprintf(out, "%s%s: %s", info->title,
		      measure == MEASURE_THREAD_TIME ? " (running or blocked; not CPU time)" : "",
		      MEASURE_TEXT(info->unit, total->value));
	if (measure == info->kind && measure != MEASURE_EVENTS)
		(void)fprintf(out, " in %s sample%s", MEASURE_TEXT(UNIT_COUNT, total->samples),
			      plural(total->samples));
	if (measure <= MEASURE_THREAD_TIME && total->value && profile->rate_hz > 0)
		(void)fprintf(out, " at %.0f Hz", profile->rate_hz);
	if (measure == MEASURE_WALL)
		(void)fprintf(out, "; %s running, %s waiting",
			      MEASURE_TEXT(info->unit, profile->totals[MEASURE_RUNNING].value),
			      MEASURE_TEXT(info->unit, profile->totals[MEASURE_WAITING].value));
	if (total->unsampled)
		(void)fprintf(out, "; %s (%.1f%%) unsampled",
			      MEASURE_TEXT(info->unit, total->unsampled),
			      percent(total->unsampled, total->value));
	if (total->cut)
		(void)fprintf(out, "; %.1f%% on cut stacks", percent(total->cut, total->value));
	(void)fputc('\n', out);
}

json_object *facts_json(const struct profile *profile)
{
	json_object *facts = json_object_new_object();
	json_set_text(facts, "command", profile->command);
	json_set_number(facts, "duration_ns", profile->duration_ns);
	json_set_number(facts, "events", profile->events);
	json_set_number(facts, "dropped", profile->dropped);
	json_set_flag(facts, "complete", profile->complete);
	json_set_number(facts, "samples",
			profile->totals[profile_default_measure(profile)].samples);
	// Not llround: loading libm for it would slow every command's start.
	// NOLINTNEXTLINE(bugprone-incorrect-roundings)
	json_set_number(facts, "rate_hz", (uint64_t)(profile->rate_hz + 0.5));
	json_object *notes = json_set_array(facts, "notes");
	for (size_t i = 0; i < profile->note_count; i++)
		json_object_array_add(notes, text_json(profile->notes[i]));
	return facts;
}

const char *facts_unit_name(enum measure measure)
{
	static const char *const names[] = {
		[UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes", [UNIT_COUNT] = "count"
	};
	return names[measures[measure].unit];
}

json_object *facts_measure_json(const struct profile *profile, enum measure measure)
{
	const struct profile_total *total = &profile->totals[measure];
	json_object *facts = json_object_new_object();
	json_set_text(facts, "title", measures[measure].title);
	json_set_text(facts, "unit", facts_unit_name(measure));
	json_set_number(facts, "total", total->value);
	json_set_number(facts, "samples", total->samples);
	json_set_number(facts, "unsampled", total->unsampled);
	json_set_number(facts, "cut", total->cut);
	return facts;
}
