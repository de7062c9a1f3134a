// Why a request failed: a result code for programs, and words for people.
#pragma once

#include "common/protocol.h"

#include <stdio.h>

struct outcome {
	uint32_t result;
	char text[1024];
};

// Fills *outcome and is false.
#define refuse(outcome, code, ...)                                                                 \
	((outcome)->result = (code),                                                               \
	 (void)snprintf((outcome)->text, sizeof((outcome)->text), __VA_ARGS__), false)
