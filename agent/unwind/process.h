// What unwind_start learns about the process, for the walks to read.
#pragma once

#include "agent/unwind/tables.h"

#include <link.h>

enum {
	LOAD_COUNTERS_MAX = 24
};

struct unwind_process {
	struct tables *_Atomic tables; // Set last; the fields down to `epoch` are then constant.
	const struct link_map *loader;
	uintptr_t loader_entry;
	uintptr_t program_header;
	uintptr_t main_stack_limit, main_stack_top;
	// Words in the loader's data, one of which counts the modules that it has ever loaded.
	uintptr_t load_counters[LOAD_COUNTERS_MAX];
	size_t load_counter_count;

	atomic_bool filtered; // By seccomp, in a way that may kill for process_vm_readv.
	shared_word epoch;    // Never 0. Moves on when everything is to be announced again.
	bool (*_Atomic announce)(const struct module_notice *module);
};

extern struct unwind_process unwind_process __attribute__((visibility("hidden")));
