// Parses a Nettrace 6 metadata row, from its provider name on.
#pragma once

#include "trigger/nettrace/arena.h"
#include "trigger/nettrace/event.h"

enum schema_result {
	SCHEMA_UNDERSTOOD,
	// Well framed, but with a type or option that we do not know, or nested past the limit.
	// What could be understood is there; the fields only if all of them could.
	SCHEMA_FOREIGN,
	SCHEMA_MALFORMED,
	SCHEMA_NO_MEMORY,
};

// Everything that *metadata_out points to, a copy of the row included, is put in `arena`.
enum schema_result schema_parse(struct slice row, struct arena *arena,
				struct trace_metadata *metadata_out);

// The size of each value of the type, or -1 when it varies or is over PAYLOAD_SIZE_MAX.
int32_t schema_fixed_size(const struct trace_field *field);

// Builds the row of `metadata` again in `buffer`, with these options in place of its own, and
// without whatever was foreign. Returns its size, or 0 when it does not fit.
size_t schema_rebuild(const struct trace_metadata *metadata, const struct metadata_options *options,
		      uint8_t buffer[METADATA_ROW_MAX]);
