// Words the facts of a recording for the page.
#include "trigger/report/html_facts.h"

#include "common/clock.h"
#include "trigger/report/facts.h"

#include <stdarg.h>

json_object *html_text(const char *text)
{
	SCOPED_BYTES struct bytes visible = { 0 };
	text_append_visible(&visible, text, strlen(text));
	return json_object_new_string_len(visible.size ? (char *)visible.data : "",
					  (int)visible.size);
}

__attribute__((format(printf, 1, 2))) static json_object *phrase(const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int size = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (size < 0)
		return NULL;
	json_object *made = html_text(text);
	free(text);
	return made;
}

static void add_fact(json_object *facts, const char *label, json_object *value)
{
	json_object *fact = json_object_new_array_ext(2);
	json_object_array_add(fact, html_text(label));
	json_object_array_add(fact, value);
	json_object_array_add(facts, fact);
}

static json_object *amount(enum measure_unit unit, uint64_t value)
{
	return html_text(MEASURE_TEXT(unit, value));
}

static const char *trace_fact(const struct profile *profile, const char *key)
{
	for (size_t i = 0; i < profile->fact_count; i++)
		if (strcmp(profile->facts[i].key, key) == 0)
			return profile->facts[i].value;
	return NULL;
}

static void add_filters(json_object *facts, const struct profile_filter *filter)
{
	const struct profile_fact given[] = {
		{ "Only threads", filter->threads },
		{ "Only processes", filter->processes },
		{ "Only stacks with", filter->match },
		{ "No stacks with", filter->exclude },
	};
	for (size_t i = 0; i < COUNT_OF(given); i++)
		if (given[i].value)
			add_fact(facts, given[i].key, html_text(given[i].value));
	if (filter->from_ns)
		add_fact(facts, "From", amount(UNIT_NANOSECONDS, filter->from_ns));
	if (filter->to_ns)
		add_fact(facts, "To", amount(UNIT_NANOSECONDS, filter->to_ns));
	char activity[GUID_TEXT_SIZE];
	if (!guid_is_zero(&filter->activity)) {
		guid_format(&filter->activity, activity);
		add_fact(facts, "Only activity", html_text(activity));
	}
}

static json_object *recording_facts(const struct report *report, const struct profile *profile)
{
	json_object *facts = json_object_new_array();
	char text[MEASURE_TEXT_SIZE];
	if (report->baseline)
		add_fact(facts, profile == report->baseline ? "Old" : "New",
			 html_text(profile->command));
	const char *pid = trace_fact(profile, "ProcessId");
	if (pid)
		add_fact(facts, "PID", html_text(pid));
	time_t started = (time_t)(profile->started_unix_ns / NS_PER_S);
	struct tm date;
	if (started && gmtime_r(&started, &date) &&
	    strftime(text, sizeof(text), "%F %R UTC", &date))
		add_fact(facts, "Recorded", html_text(text));
	add_fact(facts, "Duration", amount(UNIT_NANOSECONDS, profile->duration_ns));

	const char *requested = trace_fact(profile, "RequestedHz");
	if (profile->rate_hz > 0)
		add_fact(facts, "Rate reached",
			 requested ? phrase("%.0f Hz of %s asked for", profile->rate_hz, requested)
				   : phrase("%.0f Hz", profile->rate_hz));
	add_fact(facts, "Dropped", amount(UNIT_COUNT, profile->dropped));
	const struct profile_total *cpu = &profile->totals[MEASURE_CPU];
	if (cpu->value)
		add_fact(facts, "Unsampled CPU time",
			 phrase("%s (%.1f%%)",
				measure_format(UNIT_NANOSECONDS, cpu->unsampled, text),
				percent(cpu->unsampled, cpu->value)));
	add_filters(facts, &report->options->filter);
	return facts;
}

static json_object *recording_notes(const struct report *report, const struct profile *profile)
{
	json_object *notes = json_object_new_array();
	const char *which = !report->baseline		  ? ""
			    : profile == report->baseline ? "Old: "
							  : "New: ";
	char text[MEASURE_TEXT_SIZE];
	if (!profile->complete)
		json_object_array_add(notes,
				      phrase("%sThe trace is partial: its end is missing.", which));
	if (profile->dropped)
		json_object_array_add(
			notes,
			phrase("%s%s events (%.1f%%) were dropped, and are not counted here.",
			       which, measure_format(UNIT_COUNT, profile->dropped, text),
			       percent(profile->dropped,
				       profile->dropped + profile->events_unfiltered)));
	for (size_t i = 0; i < profile->note_count; i++)
		json_object_array_add(notes, phrase("%s%s", which, profile->notes[i]));
	return notes;
}

json_object *html_recording(const struct report *report, const struct profile *profile)
{
	json_object *recording = json_object_new_object();
	json_set(recording, "facts", recording_facts(report, profile));
	json_set(recording, "notes", recording_notes(report, profile));
	return recording;
}

json_object *html_measure_note(const struct profile *profile, enum measure measure)
{
	static const char *const meanings[MEASURE_COUNT] = {
		[MEASURE_CPU] = "Time that threads spent on a CPU",
		[MEASURE_THREAD_TIME] =
			"Thread time, not CPU time: .NET samples blocked threads too",
		[MEASURE_WALL] = "Time that passed in each thread, running or waiting",
		[MEASURE_RUNNING] = "The part of wall time that threads were not blocked",
		[MEASURE_WAITING] = "The part of wall time that threads were blocked",
		[MEASURE_ALLOCATED] = "Bytes allocated during the recording, freed or not",
		[MEASURE_ALLOCATIONS] = "Blocks allocated during the recording, freed or not",
		[MEASURE_LIVE] = "Bytes allocated during the recording and not freed by its end",
		[MEASURE_PEAK] = "Bytes that were live when the most were",
		[MEASURE_EVENTS] = "Events that were recorded with a stack",
	};
	const struct profile_total *total = &profile->totals[measure];
	char samples[MEASURE_TEXT_SIZE], cut[80] = "";
	if (total->cut)
		(void)snprintf(cut, sizeof(cut), " %.1f%% is on stacks that were cut short.",
			       percent(total->cut, total->value));
	return phrase("%s. From %s sample%s.%s", meanings[measure],
		      measure_format(UNIT_COUNT, total->samples, samples),
		      total->samples == 1 ? "" : "s", cut);
}
