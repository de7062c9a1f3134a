// Reads NetPerf 3 and Nettrace 4, 5 and 6 as the bytes arrive, and gives the events in time order.

// The first failure sticks. A trace that stops short is no failure: it is not `complete`.
#pragma once

#include "trigger/base/sink.h"
#include "trigger/nettrace/event.h"

struct trace_reader;

// Each callback may be NULL. One that returns false has filled *err, and stops the reader.
struct trace_consumer {
	// Once, before any event. `info` lasts as long as the reader.
	bool (*begin)(void *context, const struct trace_info *info, struct profattach_error *err);
	bool (*event)(void *context, const struct trace_event *event, struct profattach_error *err);
	// A gap in the thread's sequence numbers, noticed at `time_ns`.
	bool (*dropped)(void *context, const struct trace_thread *thread, uint64_t count,
			uint64_t time_ns, struct profattach_error *err);
	void *context;
	// Lets the reader free threads, and use their keys again, when the trace forgets them.
	bool keeps_no_threads;
};

// `name` is what messages call the trace, and is copied. NULL when out of memory.
struct trace_reader *trace_reader_create(const char *name, struct trace_consumer consumer);
void trace_reader_destroy(struct trace_reader *reader);

static inline void trace_reader_release(struct trace_reader **reader)
{
	trace_reader_destroy(*reader);
}
#define SCOPED_TRACE_READER __attribute__((cleanup(trace_reader_release)))

// Takes the next bytes, in slices of any size.
bool trace_reader_feed(struct trace_reader *reader, const void *data, size_t size,
		       struct profattach_error *err);

// trace_reader_feed as a sink.
struct sink trace_reader_sink(struct trace_reader *reader);

// There are no more bytes: gives the events that were held back for sorting. Fails when there were
// none at all. A trace that is cut within its header has no events and no facts.
// Feeding may go on once info->format is set; an event older than those given is then moved up.
bool trace_reader_finish(struct trace_reader *reader, struct profattach_error *err);

const struct trace_info *trace_reader_info(const struct trace_reader *reader);

// NULL when the trace has no such fact.
const char *trace_info_fact(const struct trace_info *info, const char *key);
