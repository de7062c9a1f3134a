// Knows which module holds an address, announces it, and notices when another takes its place.
#pragma once

#include "agent/unwind/process.h"

// A stamp stays the same while no module is loaded and nothing is forgotten. For modules that
// cannot be unloaded, the epoch serves as the stamp.
uint64_t modules_stamp(void);

struct module {
	struct module_ref ref; // Slot 0 if it is not in the table, or not announced.
	bool permanent;
	uint64_t stamp;
	uint64_t identity;
	uintptr_t frame_index; // Its .eh_frame_hdr, or 0.
};

// Returns false if no module holds `pc`.
bool modules_find(struct tables *tables, struct workspace *workspace, uintptr_t pc,
		  struct module *module_out);

// Whether the module that was last found still holds `pc`, so that what was read came from it.
bool modules_confirm(struct workspace *workspace, uintptr_t pc);

// Whether rules that were read from the module may be used without asking modules_find again.
bool modules_is_current(struct tables *tables, struct module_ref ref);
