// Stands in for stages that have not landed yet.
#include "trigger/load/load.h"
#include "trigger/nettrace/window.h"
#define WEAK __attribute__((weak))
#pragma GCC diagnostic ignored "-Wunused-parameter"
WEAK struct trace_window *trace_window_create(uint64_t s, size_t m) { return NULL; }
WEAK void trace_window_destroy(struct trace_window *w) {}
WEAK struct sink trace_window_sink(struct trace_window *w) { return (struct sink){ 0 }; }
WEAK bool trace_window_finish(struct trace_window *w, struct profattach_error *e) { return false; }
WEAK bool trace_window_write(struct trace_window *w, struct sink s, uint64_t *k, struct profattach_error *e) { return false; }
