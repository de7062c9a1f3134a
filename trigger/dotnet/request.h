// Turns recording options into the payload that starts an EventPipe session.
#pragma once

#include "trigger/target/target.h"

// Refuses the options that .NET cannot honour.
bool request_check(const struct record_options *options, struct profattach_error *err);

// Whether the options turn the sample profiler on, by -e or by its provider's name.
bool request_samples(const struct record_options *options);

// Whether they have a setting for the runtime's own provider.
bool request_names_runtime(const struct record_options *options);

// For options that request_check has passed. The session ends with a rundown.
void request_build(const struct record_options *options, struct bytes *payload);

// Sessions that only name methods and modules: all that there are, or each as it is loaded.
void request_build_rundown(struct bytes *payload);
void request_build_loads(struct bytes *payload);
