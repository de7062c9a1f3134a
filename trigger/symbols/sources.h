// The source lines and inlined calls at an address, from DWARF. Zero is a valid empty value.
#pragma once

#include "trigger/symbols/spans.h"

#include <elfutils/libdw.h>

enum {
	INLINE_DEPTH_MAX = 128
};

// The texts last as long as the DWARF is open.
struct source_frame {
	const char *symbol; // Of an inlined function; NULL for the real one, which comes last.
	const char *folder; // What `file` is relative to, or NULL.
	const char *file;   // NULL when unknown.
	uint32_t line;
	bool is_self; // The real function, or a part of it, inlined into itself.
};

struct sources {
	Dwarf *dwarf;
	struct spans ranges; // Of units, and of the functions of each unit that has been needed.
	struct bytes units;
	struct bytes functions; // Dwarf_Die
};

// libdw exits or aborts when an allocation fails, so it is called only with plenty to spare.
bool sources_have_room(void);

// `dwarf` must outlive *sources.
void sources_begin(struct sources *sources, Dwarf *dwarf);
void sources_release(struct sources *sources);

// Gives the frames from the innermost out, and returns how many: 0 when nothing is known.
size_t sources_find(struct sources *sources, uint64_t address,
		    struct source_frame frames_out[INLINE_DEPTH_MAX]);

// Replaces what *out held with the frame's whole path, and returns it.
const char *source_frame_path(const struct source_frame *frame, struct bytes *out);
