// Names the addresses in a trace that is being read, native or managed.
//
// Feed it every event in order, and turn each address into a key while its event is the current
// one. Resolve the keys at the end: a name may come long after the samples that need it.
#pragma once

#include "trigger/base/error.h"

#include <stddef.h>
#include <stdint.h>

#define NAME_KEY_NONE UINT32_MAX

struct names;
struct trace_event;

// No text is NULL; what is unknown is "" or 0. Text comes from the trace and may hold any bytes.
struct name_frame {
	// Never empty. "malloc", "[cut]", "Shop.Cart.Add(int32)", or when unnamed
	// "libz.so.1+0x3a40" (the start of the function, where that is known) or "0x7f00c0de1000"
	// (in no mapping).
	const char *function;
	const char *module_path; // "/usr/lib/libz.so.1", "[vdso]", "[jit]"
	const char *module;	 // "libz.so.1"; for managed code "System.Private.CoreLib"
	const char *build_id;	 // Lower-case hexadecimal.
	const char *file;
	uint32_t line;
	uint64_t address; // In the process.
	uint64_t offset;  // Of that address in the module's file.
	uint64_t mapping_start, mapping_end, mapping_offset;
	bool inlined; // Into the next frame.
	bool unnamed;
	bool mark;    // One of the made-up frames in common/stack.h.
	bool managed; // dotnet-trace spells it MODULE!FUNCTION.
};

// NULL when out of memory.
struct names *names_create(void);
void names_destroy(struct names *names);

// Adds a folder to search, at any depth, for files with the build ids that the trace records.
// What they know replaces what the trace knows. Fails when the folder cannot be read.
bool names_add_debug_dir(struct names *names, const char *path, struct profattach_error *err);

// True when the event exists only to name things: a process, mapping, symbol, method or module.
bool names_feed(struct names *names, const struct trace_event *event);

// The next events come from another reader. What is known so far is kept.
void names_next_trace(struct names *names);

// Changes whenever an address that has a key may have come to need another.
uint64_t names_epoch(const struct names *names);

// What `address` means in the process at this point of the trace. Keys count up from 0, so they
// can index an array. NAME_KEY_NONE when out of memory.
uint32_t names_key(struct names *names, uint32_t pid, uint64_t address);

// The name that the process has at this point of the trace, or "". Valid until names_destroy.
const char *names_process(const struct names *names, uint32_t pid);

// Gives at least one frame: the innermost inlined function first, and the real one last. They and
// their text are valid until the next call on `names`. It may be called midway, and then answers
// with what is known so far. Returns 0 when out of memory.
size_t names_resolve(struct names *names, uint32_t key, const struct name_frame **frames_out);
