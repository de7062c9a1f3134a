// Turns recording options into the payload that starts an EventPipe session.
#pragma once

#include "trigger/target/target.h"

// Refuses the options that .NET cannot honour.
bool request_check(const struct record_options *options, struct profattach_error *err);

// Whether the options turn the sample profiler on, by -e or by its provider's name.
bool request_samples(const struct record_options *options);

// For options that request_check has passed. Every session ends with a rundown.
void request_build(const struct record_options *options, struct bytes *payload);

// A session that is there for its rundown alone.
void request_build_rundown(struct bytes *payload);
