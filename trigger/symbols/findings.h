// Names addresses, and queues the notes that say what was found. Zero is a valid empty value.
#pragma once

#include "trigger/symbols/module.h"
#include "trigger/symbols/perf_map.h"

// The generated code of one process.
struct jit {
	uint32_t space; // The number of its address space.
	int fd;		// Of its perf map, or -1.
	struct perf_map map;
	struct bytes watched; // The addresses that were seen, and the entry that named each.
};

// An address that was seen in a mapping.
struct sighting {
	uint64_t address;
	uint64_t bias;
	uint32_t mapping;
};

// A range of generated code that has been used again for other code, and needs a new mapping.
struct reuse {
	uint32_t space;
	uint64_t start, end;
};

struct findings {
	struct bytes notes;
	struct bytes reuses;	     // struct reuse
	struct intern ranges, texts; // Those in notes so far.
	struct bytes scratch;
};

void findings_release(struct findings *findings);

void findings_function(struct findings *findings, struct module *module, struct sighting seen);
void findings_sources(struct findings *findings, struct module *module, struct sighting seen);
void findings_marks(struct findings *findings, uint32_t mapping);

void findings_jit(struct findings *findings, struct jit *jit, struct sighting seen);
// Reads on in the perf map, and looks again at the addresses that were seen.
void findings_jit_update(struct findings *findings, struct jit *jit);
// The same for the last time, and frees *jit.
void findings_jit_end(struct findings *findings, struct jit *jit);
