// What the trigger asks of an agent when it starts a recording.
#pragma once

#include <stdint.h>

enum {
	RECORDINGS_MAX = 8,  // At once, in one process.
	TID_LIMIT = 1 << 22, // The kernel's highest pid_max.
	SAMPLE_HZ_MAX = 10000,
	PROVIDER_FILTERS_MAX = 64,
	PROVIDER_PATTERN_SIZE = 256,
	PROVIDER_ARGUMENTS_SIZE = 1024,
};

// One NAME[:KEYWORDS[:LEVEL[:ARGUMENTS]]] of --providers. The texts end in NUL.
struct provider_filter {
	uint64_t keywords;
	uint32_t level;
	uint32_t reserved;
	char pattern[PROVIDER_PATTERN_SIZE]; // A name with * and ?, in either case, or a GUID.
	char arguments[PROVIDER_ARGUMENTS_SIZE];
};
