// Builds text in a buffer that is spilled to a stream, for outputs too large to hold.
#pragma once

#include "trigger/profile/array.h"
#include "trigger/report/report.h"

static inline void emit_text(struct bytes *text, const char *more)
{
	bytes_append(text, more, strlen(more));
}

static inline void emit_key(struct bytes *text, const struct intern *intern, uint32_t number)
{
	size_t size;
	const void *key = intern_key(intern, number, &size);
	bytes_append(text, key, size);
}

void emit_number(struct bytes *text, uint64_t number);

// A JSON string, with its quotes.
void emit_quoted(struct bytes *text, const char *more, size_t size);

static inline void emit_string(struct bytes *text, const char *more)
{
	emit_quoted(text, more, strlen(more));
}

// "malloc", or "malloc (malloc.c:3280)" when the frame has a line.
void emit_frame(struct bytes *text, const struct profile_frame *frame);

// "worker (tid 7)" and "server (pid 5)".
void emit_thread(struct bytes *text, const struct profile_thread *thread);
void emit_process(struct bytes *text, const struct profile_thread *thread);

// Writes the text out once there is enough of it.
void emit_spill(struct bytes *text, FILE *out);

// Writes the rest, and fails if any of it was lost.
bool emit_finish(struct bytes *text, FILE *out, struct profattach_error *err);

// What emit_frame gives for each frame of a profile, escaped once. Equal texts share a number.
struct labels {
	struct intern texts;
	struct bytes numbers; // A uint32_t for each frame.
};

bool labels_create(const struct profile *profile,
		   void (*escape)(struct bytes *text, const char *more, size_t size),
		   struct labels *labels_out, struct profattach_error *err);
void labels_release(struct labels *labels);
#define SCOPED_LABELS SCOPED(labels_release)

static inline uint32_t labels_number(const struct labels *labels, uint32_t frame)
{
	return BYTES_ITEMS(uint32_t, &labels->numbers)[frame];
}
