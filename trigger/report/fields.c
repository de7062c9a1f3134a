// Spells the values of fields so that any JSON parser takes them.
#include "trigger/report/fields.h"

#include "trigger/nettrace/payload.h"

#include <float.h>
#include <math.h>

// The fewest digits that read back as the same value. JSON has no numbers for the other three.
static void emit_real(struct bytes *text, double real, bool single)
{
	if (!isfinite(real)) {
		emit_string(text, isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity");
		return;
	}
	char digits[40];
	for (int count = single ? FLT_DIG : DBL_DIG; count <= DBL_DECIMAL_DIG; count++) {
		(void)snprintf(digits, sizeof(digits), "%.*g", count, real);
		if (single ? strtof(digits, NULL) == (float)real : strtod(digits, NULL) == real)
			break;
	}
	// A program that uses the library may have a locale with a decimal comma.
	char *comma = strchr(digits, ',');
	if (comma)
		*comma = '.';
	emit_text(text, digits);
}

struct speller {
	struct bytes *text;
	bool after_value;
};

static void value_spell(void *context, const struct payload_value *value)
{
	struct speller *speller = context;
	struct bytes *text = speller->text;
	bool ends = value->kind == PAYLOAD_OBJECT_END || value->kind == PAYLOAD_ARRAY_END;
	if (speller->after_value && !ends)
		emit_text(text, ",");
	speller->after_value = value->kind != PAYLOAD_OBJECT && value->kind != PAYLOAD_ARRAY;
	if (value->name) {
		emit_string(text, value->name);
		emit_text(text, ":");
	}
	switch (value->kind) {
	case PAYLOAD_BOOL:
		emit_text(text, value->unsigned_value ? "true" : "false");
		break;
	case PAYLOAD_SIGNED:
		emit_text(text, value->signed_value < 0 ? "-" : "");
		emit_number(text, value->signed_value < 0 ? -value->unsigned_value
							  : value->unsigned_value);
		break;
	case PAYLOAD_UNSIGNED:
		emit_number(text, value->unsigned_value);
		break;
	case PAYLOAD_FLOAT:
	case PAYLOAD_DOUBLE:
		emit_real(text, value->real, value->kind == PAYLOAD_FLOAT);
		break;
	case PAYLOAD_TEXT:
		emit_quoted(text, (const char *)value->text.data, value->text.size);
		break;
	case PAYLOAD_OBJECT:
	case PAYLOAD_OBJECT_END:
		emit_text(text, ends ? "}" : "{");
		break;
	case PAYLOAD_ARRAY:
	case PAYLOAD_ARRAY_END:
		emit_text(text, ends ? "]" : "[");
		break;
	}
}

bool emit_fields(struct bytes *text, const struct trace_event *event, struct bytes *scratch)
{
	emit_text(text, "{");
	bool described =
		event->metadata->field_count
			? payload_visit(event, value_spell, &(struct speller){ text }, scratch)
			: !event->payload_size;
	emit_text(text, "}");
	return described;
}

static void emit_payload(struct bytes *text, const struct trace_event *event)
{
	static const char digits[] = "0123456789abcdef";
	emit_text(text, ",\"payload\":\"");
	char *hex = bytes_extend(text, (size_t)event->payload_size * 2);
	for (uint32_t i = 0; hex && i < event->payload_size; i++) {
		*hex++ = digits[event->payload[i] >> 4];
		*hex++ = digits[event->payload[i] & 15];
	}
	emit_text(text, "\"");
}

void emit_extras(struct bytes *text, const struct profile *profile, const struct labels *labels,
		 const struct observed_event *observed, bool described)
{
	static const char *const keys[] = { ",\"activity\":", ",\"related_activity\":" };
	const struct trace_event *event = observed->event;
	if (!described)
		emit_payload(text, event);
	for (size_t i = 0; event->activity && i < COUNT_OF(keys); i++) {
		if (guid_is_zero(&event->activity[i]))
			continue;
		char guid[GUID_TEXT_SIZE];
		guid_format(&event->activity[i], guid);
		emit_text(text, keys[i]);
		emit_string(text, guid);
	}
	if (!observed->depth)
		return;
	const uint32_t *frames = profile->stacks[observed->stack].frames + observed->first_level;
	emit_text(text, ",\"stack\":[");
	for (uint32_t level = observed->depth; level--;) {
		emit_key(text, &labels->texts, labels_number(labels, frames[level]));
		emit_text(text, level ? "," : "]");
	}
}
