// Reads a whole trace for a test program, through the reports' input.
#pragma once

#include "trigger/nettrace/reader.h"
#include "trigger/report/input.h"

static inline bool trace_file_feed(void *reader, const void *data, size_t size,
				   struct profattach_error *err)
{
	return trace_reader_feed(reader, data, size, err);
}

static inline bool trace_file_read(struct trace_reader *reader, const char *path,
				   struct profattach_error *err)
{
	SCOPED(input_release) struct report_input input = { 0 };
	return input_open(&input, path, &(struct operation){ .cancel_fd = -1 }, err) &&
	       input_pour(&input, (struct sink){ trace_file_feed, reader }, err) &&
	       trace_reader_finish(reader, err);
}
