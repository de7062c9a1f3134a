// Finds a module's extent, build ID and path. The loader may be freeing all of them meanwhile.
#include "agent/unwind/image.h"

#include <limits.h>
#include <string.h>

enum {
	SEGMENTS_MAX = 256,
	NOTES_MAX = 64,
};

static void find_build_id(struct peeker *peeker, const ElfW(Phdr) * segment,
			  struct module_notice *notice)
{
	uintptr_t at = notice->bias + segment->p_vaddr, end = at + segment->p_memsz;
	uintptr_t padding = segment->p_align == 8 ? 7 : 3;
	struct {
		ElfW(Nhdr) header;
		char name[sizeof(ELF_NOTE_GNU)];
	} note;
	for (int i = 0; i < NOTES_MAX && at + sizeof(note) <= end; i++) {
		if (!peek(peeker, at, &note, sizeof(note)))
			return;
		uintptr_t content =
			(at + sizeof(note.header) + note.header.n_namesz + padding) & ~padding;
		uint32_t size = note.header.n_descsz;
		if (note.header.n_type == NT_GNU_BUILD_ID && size <= MODULE_BUILD_ID_MAX &&
		    note.header.n_namesz == sizeof(note.name) &&
		    memcmp(note.name, ELF_NOTE_GNU, sizeof(note.name)) == 0 &&
		    peek(peeker, content, notice->build_id, size)) {
			notice->build_id_size = size;
			return;
		}
		at = (content + size + padding) & ~padding;
	}
}

// Succeeds if the ELF header at `address` is that of the module.
static bool read_segments(struct peeker *peeker, struct image *image, uintptr_t address,
			  struct module_notice *notice)
{
	ElfW(Ehdr) *header = &image->header;
	ElfW(Phdr) *segment = &image->segment;
	if (!peek(peeker, address, header, sizeof(*header)) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phnum > SEGMENTS_MAX)
		return false;
	notice->start = UINT64_MAX;
	notice->end = notice->build_id_size = 0;
	for (size_t i = 0; i < header->e_phnum; i++) {
		if (!peek(peeker, address + header->e_phoff + i * sizeof(*segment), segment,
			  sizeof(*segment)))
			return false;
		uintptr_t start = notice->bias + segment->p_vaddr;
		if (segment->p_type == PT_LOAD && page_start(start) < notice->start)
			notice->start = page_start(start);
		if (segment->p_type == PT_LOAD && start + segment->p_memsz > notice->end)
			notice->end = start + segment->p_memsz;
		if (segment->p_type == PT_NOTE && !notice->build_id_size)
			find_build_id(peeker, segment, notice);
	}
	uintptr_t inside = (uintptr_t)image->object.dlfo_map_start;
	return notice->start == address && inside >= address && inside < notice->end;
}

static bool read_path(struct peeker *peeker, uintptr_t address, struct module_notice *notice)
{
	for (; notice->path_size < PATH_MAX; notice->path_size++) {
		char *next = &notice->path[notice->path_size];
		if (!peek(peeker, address + notice->path_size, next, 1))
			return false;
		if (!*next)
			break;
	}
	return true;
}

bool image_describe(struct peeker *peeker, struct image *image, uintptr_t program_header,
		    struct module_notice *notice)
{
	const struct dl_find_object *object = &image->object;
	struct link_map *map = &image->map;
	if (!peek(peeker, (uintptr_t)object->dlfo_link_map, map, sizeof(*map)))
		return false;
	*notice = (struct module_notice){ .bias = map->l_addr };
	if (!read_path(peeker, (uintptr_t)map->l_name, notice))
		return false;
	// Of a module that the kernel mapped with gaps, the loader reports just one segment.
	uintptr_t start = (uintptr_t)object->dlfo_map_start;
	for (int try = 0; try < 3; try++)
		if (read_segments(peeker, image,
				  try == 0   ? start
				  : try == 1 ? program_header
					     : map->l_addr,
				  notice))
			return true;
	// Its headers are not mapped, which a linker script can arrange.
	notice->start = start;
	notice->end = (uintptr_t)object->dlfo_map_end;
	notice->build_id_size = 0;
	return peek(peeker, start, &image->header, 1);
}
