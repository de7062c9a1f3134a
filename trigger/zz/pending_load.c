// Stands in for stages that have not landed yet.
#include "trigger/load/load.h"
#include "trigger/nettrace/window.h"
#define WEAK __attribute__((weak))
#pragma GCC diagnostic ignored "-Wunused-parameter"
WEAK bool agent_load(const struct process *p, const char *a, const struct operation *o, struct profattach_error *err) { return fail(err, PROFATTACH_UNSUPPORTED, 0, "use run", "no loader yet"); }
