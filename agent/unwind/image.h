// Describes a loaded ELF file from its own headers in memory.
#pragma once

#include "agent/unwind/memory.h"
#include "common/stack.h"

#include <dlfcn.h>
#include <link.h>

// Too large for a signal handler's stack.
struct image {
	struct dl_find_object object;
	struct link_map map;
	ElfW(Ehdr) header;
	ElfW(Phdr) segment;
};

// Describes image->object. The notice needs room for a path of PATH_MAX bytes. `program_header` is
// the address of the program's ELF header. Fails if the module is being unloaded.
bool image_describe(struct peeker *peeker, struct image *image, uintptr_t program_header,
		    struct module_notice *notice_out);
