// Traces for the tests: a random one with a log of what it must read back as, and a fixed one with
// every type of field.
#pragma once

#include "trigger/base/bytes.h"
#include "trigger/nettrace/reader.h"
#include "trigger/nettrace/writer.h"

enum {
	SAMPLE_START_NS = 1000000
};

struct sample_log {
	struct bytes hashes; // A uint64_t for everything about each event.
	uint64_t dropped, end_ns;
};

struct sink sample_sink(struct bytes *trace);
uint64_t sample_random(uint64_t *state);

// Threads start, end, change names and drop events, and some tids are as small as in a container.
struct sample_log sample_write_random(struct sink sink, uint64_t seed, unsigned steps);

// Adds each event to the log, as sample_write_random does.
struct trace_consumer sample_logger(struct sample_log *log);

// Whether the reader found all that was written, and nothing else. Releases both logs.
bool sample_came_back(struct sample_log *written, struct sample_log *read,
		      const struct trace_info *info);

void sample_write_every_type(struct sink sink);
