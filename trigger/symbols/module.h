// All that can be learnt about one program or library. Its files are read when first needed.
#pragma once

#include "trigger/symbols/debug_search.h"
#include "trigger/symbols/functions.h"
#include "trigger/symbols/sources.h"

struct module;

// Takes over *file, which may be closed when only the build id is known. `bias` is as for
// functions_add. The root and folders of *places must outlive it. NULL when out of memory.
struct module *module_create(struct elf_file *file, uint64_t bias, const char *build_id,
			     const struct debug_places *places);
void module_destroy(struct module *module);

// Addresses are the file's own.
bool module_function(struct module *module, uint64_t address, struct function *function_out);
size_t module_sources(struct module *module, uint64_t address,
		      struct source_frame frames_out[INLINE_DEPTH_MAX]);
