// Passes a runtime's trace on in whole blocks, and puts between them the names of its methods.
//
// A runtime names its methods only when a session stops. With the names early, a live view has
// them, and so does a trace whose process is killed.
#pragma once

#include "trigger/base/bytes.h"
#include "trigger/base/sink.h"

struct splice;

// `rundown` is a trace that names the methods compiled so far, or is empty. It is released once it
// has been used. NULL when out of memory.
struct splice *splice_create(struct sink sink, struct bytes *rundown);
void splice_destroy(struct splice *splice);

static inline void splice_release(struct splice **splice)
{
	splice_destroy(*splice);
}
#define SCOPED_SPLICE SCOPED(splice_release)

// Takes the trace.
struct sink splice_trace_sink(struct splice *splice);

// Whether the trace's header has come. The next sink must not be written to before that.
bool splice_has_begun(const struct splice *splice);

// Takes a second trace, of the methods and modules that are loaded meanwhile.
struct sink splice_loads_sink(struct splice *splice);
