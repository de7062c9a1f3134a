// Indexes DWARF a unit at a time. libdw's own search needs .debug_aranges, which clang leaves out,
// and walks a whole unit for each address.
#include "trigger/symbols/sources.h"

#include "trigger/symbols/spelling.h"

#include <dwarf.h>
#include <sys/mman.h>

enum {
	UNITS = 0, // The owner of units' ranges. A unit's functions belong to its index plus one.
	SCOPE_DEPTH_MAX = 1024,
	ORIGIN_DEPTH_MAX = 8,
	HEADROOM = 256 << 20,
};

struct unit {
	Dwarf_Die die;
	bool indexed;
};

struct indexing {
	struct sources *sources;
	uint32_t owner;
};

bool sources_have_room(void)
{
	void *probe = mmap(NULL, HEADROOM, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	return probe != MAP_FAILED && munmap(probe, HEADROOM) == 0;
}

static bool ranges_add(struct sources *sources, uint32_t owner, Dwarf_Die *die, uint64_t value)
{
	bool added = false;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		// Linkers leave the code that they discard at address 0 or 1.
		if (start > 1) {
			spans_add(&sources->ranges, owner, (struct span){ start, end, value });
			added = true;
		}
	}
	return added;
}

void sources_begin(struct sources *sources, Dwarf *dwarf)
{
	sources->dwarf = dwarf;
	Dwarf_Die die;
	// Asking for no split unit keeps libdw from opening files that the DWARF names.
	for (Dwarf_CU *unit = NULL;
	     sources_have_room() && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL);)
		if (die.addr && bytes_reserve(&sources->units, sizeof(struct unit)) &&
		    ranges_add(sources, UNITS, &die, BYTES_COUNT(struct unit, &sources->units)))
			BYTES_APPEND(&sources->units, struct unit, die);
}

void sources_release(struct sources *sources)
{
	spans_release(&sources->ranges);
	bytes_release(&sources->units);
	bytes_release(&sources->functions);
}

static int function_index(Dwarf_Die *die, void *context)
{
	struct indexing *indexing = context;
	struct bytes *functions = &indexing->sources->functions;
	if (bytes_reserve(functions, sizeof(*die)) &&
	    ranges_add(indexing->sources, indexing->owner, die, BYTES_COUNT(Dwarf_Die, functions)))
		bytes_append(functions, die, sizeof(*die));
	return DWARF_CB_OK;
}

// Moves *scope to the block or inlined call within it that holds `address`.
static bool scope_enter(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die child;
	for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);
		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
		     tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
		    dwarf_haspc(&child, address) > 0) {
			*scope = child;
			return true;
		}
	}
	return false;
}

static const char *call_symbol(Dwarf_Die *call)
{
	static const unsigned kinds[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name };
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		Dwarf_Attribute attribute;
		const char *name =
			dwarf_formstring(dwarf_attr_integrate(call, kinds[i], &attribute));
		if (name && *name)
			return spelling_unaliased(name);
	}
	return NULL;
}

// The same for every copy of a function.
static const void *origin_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	for (int depth = 0; depth < ORIGIN_DEPTH_MAX; depth++)
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &die))
			break;
	return die.addr;
}

static void call_site_read(Dwarf_Die *unit, Dwarf_Die *call, struct source_frame *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		caller->file = dwarf_filesrc(files, file, NULL, NULL);
	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line))
		caller->line = (uint32_t)line;
}

size_t sources_find(struct sources *sources, uint64_t address,
		    struct source_frame frames_out[INLINE_DEPTH_MAX])
{
	const struct span *range = spans_find(&sources->ranges, UNITS, address);
	if (!range || !sources_have_room())
		return 0;
	struct unit *unit = &BYTES_ITEMS(struct unit, &sources->units)[range->value];
	struct indexing indexing = { sources, (uint32_t)range->value + 1 };
	if (!unit->indexed)
		(void)dwarf_getfuncs(&unit->die, function_index, &indexing, 0);
	unit->indexed = true;

	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
	// The walk goes from the outside in, so the array fills from its end.
	struct source_frame *frame = &frames_out[INLINE_DEPTH_MAX - 1];
	*frame = (struct source_frame){ .folder = folder };
	range = spans_find(&sources->ranges, indexing.owner, address);
	if (range) {
		Dwarf_Die scope = BYTES_ITEMS(Dwarf_Die, &sources->functions)[range->value];
		const void *real = origin_of(scope);
		for (int depth = 0;
		     depth < SCOPE_DEPTH_MAX && frame > frames_out && scope_enter(&scope, address);
		     depth++) {
			bool is_call = dwarf_tag(&scope) == DW_TAG_inlined_subroutine;
			const char *symbol = is_call ? call_symbol(&scope) : NULL;
			if (!symbol)
				continue;
			call_site_read(&unit->die, &scope, frame);
			*--frame = (struct source_frame){ symbol, folder,
							  .is_self = origin_of(scope) == real };
		}
	}

	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	int line = 0;
	(void)dwarf_lineno(row, &line);
	frame->file = dwarf_linesrc(row, NULL, NULL);
	frame->line = (uint32_t)line;
	size_t count = (size_t)(frames_out + INLINE_DEPTH_MAX - frame);
	memmove(frames_out, frame, count * sizeof(*frame));
	return count > 1 || row ? count : 0;
}

const char *source_frame_path(const struct source_frame *frame, struct bytes *out)
{
	out->size = 0;
	if (!frame->file)
		return "";
	if (frame->file[0] != '/' && frame->folder && frame->folder[0] == '/') {
		bytes_append(out, frame->folder, strlen(frame->folder));
		bytes_append(out, "/", 1);
	}
	bytes_append(out, frame->file, strlen(frame->file) + 1);
	return out->failed ? "" : (const char *)out->data;
}
