// Translates the metadata of NetPerf 3 and Nettrace 4 and 5 into a Nettrace 6 row.
#pragma once

#include "common/metadata.h"
#include "trigger/nettrace/cursor.h"

// Returns the size of the row, or 0 when the payload is malformed. Fields that cannot be understood
// are all left out. The well-known events of .NET get the names and fields that it leaves out.
size_t legacy_metadata_convert(struct slice payload, uint32_t pointer_size, uint32_t *id_out,
			       uint8_t row_out[METADATA_ROW_MAX]);
