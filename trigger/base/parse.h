// Values as users type them. `what` names the option in a message.
#pragma once

#include "common/guid.h"
#include "trigger/base/error.h"

#include <stdint.h>

bool parse_count(const char *what, const char *text, uint64_t min, uint64_t max,
		 uint64_t *count_out, struct profattach_error *err);

// "1.5s", "200ms", "1m30s", "2h", "00:01:30"; a bare number is seconds. Zero is allowed.
bool parse_duration(const char *what, const char *text, uint64_t *ns_out,
		    struct profattach_error *err);

// "4096", "512k", "64MiB", "1G"; the units are powers of 1024.
bool parse_size(const char *what, const char *text, uint64_t *bytes_out,
		struct profattach_error *err);

bool parse_guid(const char *what, const char *text, struct guid *guid_out,
		struct profattach_error *err);
