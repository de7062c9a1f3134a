// Works out what a seccomp filter may do to a call whose arguments are not all known.
#pragma once

#include "trigger/load/seccomp.h"

#include <linux/filter.h>

enum filter_outcome {
	FILTER_ALLOWS,
	FILTER_MAY_FAIL,
	FILTER_MAY_HARM, // Kills, raises SIGSYS, asks a supervisor, or cannot be followed.
};

// The worst outcome on any path that the call could take.
enum filter_outcome filter_run(const struct sock_filter *code, size_t count,
			       const struct needed_call *call);
