// Spells numbers, strings, frames and threads for the formats.
#include "trigger/report/emit.h"

#include <inttypes.h>

enum {
	SPILL_SIZE = 64 * 1024,
	DIGITS_MAX = 20,
};

void emit_number(struct bytes *text, uint64_t number)
{
	char digits[DIGITS_MAX], *first = digits + sizeof(digits);
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	bytes_append(text, first, (size_t)(digits + sizeof(digits) - first));
}

static void emit_escaped(struct bytes *text, const char *more, size_t size)
{
	SCOPED_BYTES struct bytes valid = { 0 };
	text_append_valid(&valid, more, size);
	SCOPED_JSON json_object *string =
		valid.failed ? NULL
			     : json_object_new_string_len((char *)valid.data, (int)valid.size);
	const char *quoted =
		string ? json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE)
		       : NULL;
	if (quoted)
		emit_text(text, quoted);
	else
		text->failed = true;
}

void emit_quoted(struct bytes *text, const char *more, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		uint8_t byte = (uint8_t)more[i];
		if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\') {
			emit_escaped(text, more, size);
			return;
		}
	}
	emit_text(text, "\"");
	bytes_append(text, more, size);
	emit_text(text, "\"");
}

void emit_frame(struct bytes *text, const struct profile_frame *frame)
{
	emit_text(text, frame->function);
	if (!frame->line)
		return;
	emit_text(text, " (");
	emit_text(text, basename(frame->file));
	emit_text(text, ":");
	emit_number(text, frame->line);
	emit_text(text, ")");
}

static void emit_task(struct bytes *text, const char *name, const char *id_name, uint64_t id)
{
	emit_text(text, name);
	emit_text(text, id_name);
	emit_number(text, id);
	emit_text(text, ")");
}

void emit_thread(struct bytes *text, const struct profile_thread *thread)
{
	emit_task(text, *thread->name ? thread->name : "thread", " (tid ", thread->tid);
}

void emit_process(struct bytes *text, const struct profile_thread *thread)
{
	emit_task(text, *thread->process ? thread->process : "process", " (pid ", thread->pid);
}

static void write_out(struct bytes *text, FILE *out)
{
	if (text->size)
		(void)fwrite(text->data, 1, text->size, out);
	text->size = 0;
}

void emit_spill(struct bytes *text, FILE *out)
{
	if (text->size >= SPILL_SIZE)
		write_out(text, out);
}

bool emit_finish(struct bytes *text, FILE *out, struct profattach_error *err)
{
	write_out(text, out);
	return !text->failed || fail_memory(err);
}

bool labels_create(const struct profile *profile,
		   void (*escape)(struct bytes *text, const char *more, size_t size),
		   struct labels *labels_out, struct profattach_error *err)
{
	SCOPED_BYTES struct bytes plain = { 0 }, escaped = { 0 };
	for (size_t i = 0; i < profile->frame_count; i++) {
		plain.size = escaped.size = 0;
		emit_frame(&plain, &profile->frames[i]);
		escape(&escaped, (char *)plain.data, plain.size);
		uint32_t number = intern_add(&labels_out->texts, escaped.data, escaped.size);
		if (number == INTERN_NONE)
			return fail_memory(err);
		BYTES_APPEND(&labels_out->numbers, uint32_t, number);
	}
	return !(plain.failed || escaped.failed || labels_out->numbers.failed) || fail_memory(err);
}

void labels_release(struct labels *labels)
{
	intern_release(&labels->texts);
	bytes_release(&labels->numbers);
}

static void count_format(uint64_t value, char *out)
{
	char digits[DIGITS_MAX + 1];
	int size = snprintf(digits, sizeof(digits), "%" PRIu64, value);
	for (int i = 0; i <= size; i++) {
		if (i && i < size && (size - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
}

const char *measure_format(enum measure_unit unit, uint64_t value, char text_out[MEASURE_TEXT_SIZE])
{
	static const char *const times[] = { "ns", "us", "ms", "s", NULL };
	static const char *const sizes[] = { "B", "KiB", "MiB", "GiB", "TiB", NULL };
	if (unit == UNIT_COUNT || !value) {
		count_format(value, text_out);
		return text_out;
	}
	const char *const *first = unit == UNIT_BYTES ? sizes : times, *const *name = first;
	double scaled = (double)value, step = unit == UNIT_BYTES ? 1024 : 1000;
	for (; scaled >= step - 0.5 && name[1]; name++)
		scaled /= step;
	int decimals = name == first || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
	(void)snprintf(text_out, MEASURE_TEXT_SIZE, "%.*f %s", decimals, scaled, *name);
	return text_out;
}
