// Writes into a trace the processes, mappings and names that its addresses need, as they are seen.
//
// Failures to name are not errors: the address then shows as module+offset.
#pragma once

#include "common/stack.h"
#include "trigger/nettrace/writer.h"
#include "trigger/process/process.h"

struct symbolizer;    // One for a trace. Files are read once however many processes map them.
struct address_space; // One for a process, until it ends or execs.

// Starts a thread. NULL when out of memory or threads.
struct symbolizer *symbolizer_create(struct trace_writer *writer);
// Destroy its address spaces first.
void symbolizer_destroy(struct symbolizer *symbolizer);

// Writes the process and its present mappings, and holds their files open, so that names outlive
// the process. `thread` is the writer's number for the process as a whole. `process` must outlive
// the result. NULL when out of memory.
struct address_space *address_space_create(struct symbolizer *symbolizer,
					   const struct process *process, uint32_t thread,
					   uint64_t time_ns);
// Writes the process's exit if it has ended. Destroying the last one waits for all the names still
// owed and writes them, so do that before finishing the trace.
void address_space_destroy(struct address_space *space, uint64_t time_ns);

// Takes a struct module_notice of `size` bytes from the target, which may be malformed.
void address_space_notice(struct address_space *space, const void *notice, size_t size,
			  uint64_t time_ns);

// Notes the addresses of a stack that was just written. Quick: naming waits for symbolizer_work.
void address_space_see(struct address_space *space, const uint64_t *frames, size_t count,
		       uint64_t time_ns);

// Writes the names that are ready, without holding up the caller for long.
void symbolizer_work(struct symbolizer *symbolizer, uint64_t time_ns);
