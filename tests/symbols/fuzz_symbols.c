// Feeds the parsers that naming has of its own. An ELF file goes to those of .eh_frame_hdr and the
// PLT, and to the loader's as a library in memory. Anything else is a perf map, a symbol and
// events: a kind, a size, and that much payload.
#include "trigger/load/frames.h"
#include "trigger/nettrace/cursor.h"
#include "trigger/nettrace/event.h"
#include "trigger/symbols/extents.h"
#include "trigger/symbols/names.h"
#include "trigger/symbols/perf_map.h"
#include "trigger/symbols/spelling.h"
#include "trigger/symbols/stubs.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void elf_fuzz(const uint8_t *data, size_t size)
{
	SCOPED_BYTES struct bytes image = { 0 }, extents = { 0 }, stubs = { 0 };
	bytes_append(&image, data, size);
	(void)elf_version(EV_CURRENT);
	SCOPED_ELF_FILE struct elf_file file = { -1, elf_memory((char *)image.data, size) };
	if (elf_kind(file.elf) != ELF_K_ELF)
		return;
	extents_read(&file, &extents);
	const struct extent *found = extents_find(&extents, size);
	if (found && (found->start > size || found->end <= size))
		abort();
	stubs_read(&file, &stubs);
}

static void image_fuzz(const uint8_t *data, size_t size)
{
	enum {
		START = 1 << 16
	};
	SCOPED_FD int memory_fd = memfd_create("memory", 0);
	if (ftruncate(memory_fd, 2 * START) < 0 || pwrite(memory_fd, data, size, START) < 0)
		abort();
	struct image *image = image_create(memory_fd, START);
	if (!image)
		return;
	struct range symbol = image_symbol(image, "plain_exported");
	SCOPED_BYTES struct bytes reached = { 0 };
	code_jump_targets(image, image_function(image, symbol.start), &reached);
	(void)image_cfi(image);
	image_destroy(image);
}

static void perf_map_fuzz(const uint8_t *data, size_t size)
{
	SCOPED(perf_map_release) struct perf_map map = { 0 };
	perf_map_feed(&map, (const char *)data, size);
	uint32_t last = (uint32_t)BYTES_COUNT(struct perf_entry, &map.entries);
	if (last && perf_map_find(&map, perf_map_entry(&map, last)->end - 1) != last)
		abort();
}

static void spelling_fuzz(const uint8_t *data, size_t size)
{
	SCOPED_FREE char *symbol = strndup((const char *)data, size);
	SCOPED_BYTES struct bytes spelt = { 0 };
	if (strlen(spelling_of(symbol, &spelt)) > SPELLING_MAX)
		abort();
}

static void events_fuzz(struct cursor input)
{
	static const char system[] = "Universal.System", own[] = "Profattach.Symbols",
			  runtime[] = "Microsoft-Windows-DotNETRuntime";
	static const struct trace_metadata kinds[] = {
		{ 0, 0, system },    { 1, 3, system },	  { 2, 4, system },	{ 3, 5, system },
		{ 4, 1, own },	     { 5, 2, own },	  { 6, 3, own },	{ 7, 143, runtime },
		{ 8, 144, runtime }, { 9, 151, runtime }, { 10, 152, runtime },
	};
	struct names *names = names_create();
	uint32_t key_count = 0;
	while (cursor_left(&input)) {
		uint8_t choice = cursor_u8(&input);
		struct trace_thread thread = { .pid = choice >> 7 };
		size_t kind = choice % 16;
		if (kind >= COUNT_OF(kinds)) {
			key_count +=
				names_key(names, thread.pid, cursor_varuint(&input)) == key_count;
			continue;
		}
		struct slice payload = cursor_slice(&input, cursor_u8(&input));
		struct trace_event event = { &kinds[kind], &thread, 0, payload.data,
					     (uint32_t)payload.size };
		if (!names_feed(names, &event))
			abort();
	}
	for (uint32_t key = 0; key < key_count; key++) {
		const struct name_frame *frames;
		size_t count = names_resolve(names, key, &frames);
		for (size_t i = 0; i < count; i++)
			if (!*frames[i].function || frames[i].inlined != (i + 1 < count))
				abort();
		if (!count)
			abort();
	}
	names_destroy(names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size > SELFMAG && memcmp(data, ELFMAG, SELFMAG) == 0) {
		elf_fuzz(data, size);
		image_fuzz(data, size);
	} else {
		perf_map_fuzz(data, size);
		spelling_fuzz(data, size);
		events_fuzz(cursor_over(data, size));
	}
	return 0;
}
