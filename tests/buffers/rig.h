// A whole data path inside one test process: agent, buffers, drain, writer and reader.
#pragma once

#include "agent/events/registry.h"
#include "agent/record/recording.h"
#include "trigger/nettrace/reader.h"
#include "trigger/record/drain.h"

#include <setjmp.h>
#include <stdarg.h>

// cmocka has a macro of this name too.
#undef fail
#include <cmocka.h>

// An event that came back out of the trace. Its payload is read as up to two integers.
struct seen {
	uint32_t id, payload_size, frame_count;
	uint64_t tid, time_ns, values[2];
	struct guid activity[2];
};

struct rig {
	struct process self;
	struct trace_reader *reader;
	struct trace_writer *writer;
	struct drain *drain;
	struct drain_source *source;
	int slot;
	struct bytes seen;  // Those of providers whose names start with "Test".
	struct bytes drops; // A struct seen for each gap, with its length as the first value.
	uint64_t dropped;
};

// The drain and its source, with no agent yet.
void rig_prepare(struct rig *rig, size_t size);

// The same, with the agent recording `providers`, unless that is NULL.
void rig_start(struct rig *rig, size_t size, const char *providers);

// One pass of the drain.
void rig_pass(struct rig *rig);

// Ends the recording and reads the trace to its end.
void rig_finish(struct rig *rig);
void rig_release(struct rig *rig);

static inline size_t rig_count(const struct rig *rig)
{
	return BYTES_COUNT(struct seen, &rig->seen);
}

static inline const struct seen *rig_event(const struct rig *rig, size_t index)
{
	assert_true(index < rig_count(rig));
	return &BYTES_ITEMS(struct seen, &rig->seen)[index];
}
