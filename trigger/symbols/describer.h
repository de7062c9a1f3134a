// Turns an address in a trace's mapping into frames. Zero is a valid empty value.
#pragma once

#include "trigger/symbols/catalog.h"
#include "trigger/symbols/module.h"
#include "trigger/symbols/names.h"

struct describer {
	struct debug_dirs dirs;
	struct intern build_ids;
	struct bytes modules; // For each build id, a struct module * made from `dirs`.
	struct name_frame frames[INLINE_DEPTH_MAX];
	// What the frames point to.
	struct bytes functions[INLINE_DEPTH_MAX], files[INLINE_DEPTH_MAX], label;
};

void describer_release(struct describer *describer);

// Each fills `frames` and returns how many. The first knows of no mapping.
size_t describer_bare(struct describer *describer, uint64_t address);
size_t describer_mapped(struct describer *describer, const struct catalog *catalog,
			uint32_t mapping, uint64_t address);
