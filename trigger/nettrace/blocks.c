// Encodes the blocks and rows of Nettrace 6.
#include "trigger/nettrace/blocks.h"

#include "common/clock.h"
#include "trigger/base/text.h"

// Fills in what was appended as a placeholder.
static void patch(struct bytes *out, size_t at, const void *value, size_t size)
{
	if (!out->failed)
		memcpy(out->data + at, value, size);
}

size_t block_open(struct bytes *out)
{
	size_t opened = out->size;
	bytes_extend(out, sizeof(uint32_t));
	return opened;
}

void block_close(struct bytes *out, size_t opened, enum block_kind kind)
{
	uint32_t header = (uint32_t)(out->size - opened - sizeof(header));
	header |= (uint32_t)kind << BLOCK_KIND_SHIFT;
	patch(out, opened, &header, sizeof(header));
}

void block_put_rows(struct bytes *out, enum block_kind kind, const void *prefix, size_t prefix_size,
		    struct bytes *rows)
{
	out->failed |= rows->failed;
	if (!rows->size)
		return;
	size_t opened = block_open(out);
	bytes_append(out, prefix, prefix_size);
	bytes_append(out, rows->data, rows->size);
	block_close(out, opened, kind);
	rows->size = 0;
}

static void put_text(struct bytes *out, const char *text, size_t limit)
{
	enum {
		CHARACTER_MAX = 4
	};
	SCOPED_BYTES struct bytes valid = { 0 };
	text_append_valid(&valid, text, strnlen(text, limit + CHARACTER_MAX));
	size_t size = valid.size;
	if (size > limit)
		for (size = limit; (valid.data[size] & 0xc0) == 0x80;)
			size--;
	out->failed |= valid.failed;
	bytes_append_varint(out, size);
	bytes_append(out, valid.data, size);
}

static const uint32_t version[] = { 0, NETTRACE_VERSION, 0 };

void block_set_clock(struct bytes *out, const struct trace_info *info)
{
	struct timespec start = clock_timespec(info->start_utc_ns > 0 ? info->start_utc_ns : 0);
	struct tm utc;
	gmtime_r(&start.tv_sec, &utc);
	struct trace_clock clock = {
		utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_wday,       utc.tm_mday,
		utc.tm_hour,	    utc.tm_min,	    utc.tm_sec,	       start.tv_nsec / NS_PER_MS,
		info->start_ns,	    NS_PER_S,	    info->pointer_size
	};
	size_t block_at = strlen(NETTRACE_MAGIC) + sizeof(version);
	if (!out->failed)
		memcpy(out->data + block_at + sizeof(uint32_t), &clock, sizeof(clock));
}

void block_put_start(struct bytes *out, const struct trace_info *info)
{
	bytes_append(out, NETTRACE_MAGIC, strlen(NETTRACE_MAGIC));
	bytes_append(out, version, sizeof(version));
	size_t opened = block_open(out);
	bytes_extend(out, sizeof(struct trace_clock));
	block_set_clock(out, info);
	uint32_t count = info->fact_count < BLOCK_FACTS_MAX ? info->fact_count : BLOCK_FACTS_MAX;
	BYTES_APPEND(out, uint32_t, count);
	for (uint32_t i = 0; i < count; i++) {
		put_text(out, info->facts[i].key, BLOCK_FACT_KEY_MAX);
		put_text(out, info->facts[i].value, BLOCK_FACT_VALUE_MAX);
	}
	block_close(out, opened, BLOCK_TRACE);
}

static size_t row_open(struct bytes *rows, uint32_t id)
{
	size_t opened = rows->size;
	bytes_extend(rows, sizeof(uint16_t));
	bytes_append_varint(rows, id);
	return opened;
}

static void row_close(struct bytes *rows, size_t opened)
{
	uint16_t size = (uint16_t)(rows->size - opened - sizeof(size));
	patch(rows, opened, &size, sizeof(size));
}

void block_put_metadata_row(struct bytes *rows, uint32_t id, struct slice row)
{
	size_t opened = row_open(rows, id);
	bytes_append(rows, row.data, row.size);
	row_close(rows, opened);
}

void block_put_thread_row(struct bytes *rows, uint32_t index, uint32_t pid, uint32_t tid,
			  const char *name)
{
	size_t opened = row_open(rows, index);
	BYTES_APPEND(rows, uint8_t, THREAD_ENTRY_PID);
	bytes_append_varint(rows, pid);
	BYTES_APPEND(rows, uint8_t, THREAD_ENTRY_TID);
	bytes_append_varint(rows, tid);
	if (name && *name) {
		BYTES_APPEND(rows, uint8_t, THREAD_ENTRY_NAME);
		put_text(rows, name, BLOCK_THREAD_NAME_MAX);
	}
	row_close(rows, opened);
}

void block_put_stack_row(struct bytes *rows, const uint64_t *frames, uint32_t frame_count,
			 uint32_t pointer_size)
{
	BYTES_APPEND(rows, uint32_t, frame_count * pointer_size);
	if (pointer_size == sizeof(*frames))
		bytes_append(rows, frames, frame_count * sizeof(*frames));
	else
		for (uint32_t i = 0; i < frame_count; i++)
			BYTES_APPEND(rows, uint32_t, (uint32_t)frames[i]);
}

void block_put_activity_row(struct bytes *rows, const struct guid activity[2])
{
	bool related = !guid_is_zero(&activity[1]);
	BYTES_APPEND(rows, uint8_t, LABEL_ACTIVITY | (related ? 0 : LABEL_LAST));
	bytes_append(rows, &activity[0], sizeof(*activity));
	if (related) {
		BYTES_APPEND(rows, uint8_t, LABEL_RELATED_ACTIVITY | LABEL_LAST);
		bytes_append(rows, &activity[1], sizeof(*activity));
	}
}
