// Fuzzes the way to a module's unwind data. An input is read both as the start of a loaded ELF
// file and as an .eh_frame_hdr.
#include "agent/unwind/lookup_sigsafe.c" // NOLINT(bugprone-suspicious-include): for find_entry.

#include <stdlib.h>

static struct tables fuzzed_tables;
static _Alignas(PAGE) uint8_t mapped[2 * PAGE];

static void describe(struct workspace *workspace)
{
	uintptr_t start = (uintptr_t)mapped;
	struct link_map map = { .l_addr = start, .l_name = "module.so" };
	struct module_notice *notice = (void *)workspace->notice;
	workspace->image.object = (struct dl_find_object){ .dlfo_map_start = mapped,
							   .dlfo_map_end = mapped + sizeof(mapped),
							   .dlfo_link_map = &map };
	if (!image_describe(&workspace->peeker, &workspace->image, 0, notice) ||
	    notice->start != start || notice->end <= start ||
	    notice->build_id_size > MODULE_BUILD_ID_MAX || notice->path_size != strlen(map.l_name))
		abort();
}

// The second search goes by the rows that the first remembered.
static void search(struct peeker *peeker)
{
	static uint64_t stamp;
	const struct module module = { .stamp = ++stamp, .frame_index = (uintptr_t)mapped };
	for (uintptr_t back = 1; back < 1 << 24; back *= 5) {
		uintptr_t pc = module.frame_index - back;
		uintptr_t entry = find_entry(&fuzzed_tables, peeker, &module, pc);
		if (find_entry(&fuzzed_tables, peeker, &module, pc) != entry)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	memset(mapped, 0, sizeof(mapped));
	memcpy(mapped, data, size < sizeof(mapped) ? size : sizeof(mapped));
	struct workspace *workspace = fuzzed_tables.workspaces;
	peeker_reset(&workspace->peeker, FALLBACK_PROBE);
	describe(workspace);
	search(&workspace->peeker);
	return 0;
}
