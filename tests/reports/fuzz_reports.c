// Any bytes as a trace, through every format. The size picks the options.
#include "tests/reports/render.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct report_options options[] = {
		{ .roots = true },
		{ .lines = true, .function = "main" },
		{ .filter = { .threads = "1,w*", .from_ns = 1500000, .to_ns = 9000000 } },
		{ .filter.exclude = "grow", .measure = "peak" },
	};
	(void)render_every_format(data, size, &options[size % COUNT_OF(options)]);
	return 0;
}
