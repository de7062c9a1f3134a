// Prints the id, version, level, keywords, opcode and provider of each event of a trace.
#include "tests/support/trace_file.h"
#include "trigger/nettrace/reader.h"

#include <inttypes.h>
#include <stdio.h>

static bool print_event(void *context, const struct trace_event *event,
			struct profattach_error *err)
{
	(void)context;
	(void)err;
	const struct trace_metadata *kind = event->metadata;
	printf("%u %u %u %" PRIu64 " %u %s\n", kind->id, kind->options.version, kind->options.level,
	       kind->options.keywords, kind->options.opcode, kind->provider);
	return true;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return PROFATTACH_BAD_ARGUMENT;
	struct profattach_error err;
	SCOPED_TRACE_READER struct trace_reader *reader =
		trace_reader_create(argv[1], (struct trace_consumer){ .event = print_event });
	if (trace_file_read(reader, argv[1], &err))
		return 0;
	fprintf(stderr, "%s\n", err.what);
	return (int)err.cause;
}
