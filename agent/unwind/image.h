// Describes a loaded ELF file from its own headers in memory.
#pragma once

#include "agent/unwind/memory.h"
#include "common/stack.h"

#include <dlfcn.h>

// The notice needs room for a path of PATH_MAX bytes. Fails if the module is being unloaded.
bool image_describe(struct peeker *peeker, const struct dl_find_object *object,
		    struct module_notice *notice_out);
