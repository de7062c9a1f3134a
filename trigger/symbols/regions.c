// Numbers mappings, and describes their files in the JSON that PerfView reads.
#include "trigger/symbols/regions.h"

#include "trigger/symbols/notes.h"

#include <inttypes.h>

struct segment {
	const struct mapped_file *file;
	uint64_t address, offset;
};

void regions_release(struct regions *regions)
{
	intern_release(&regions->regions);
	intern_release(&regions->segments);
}

uint32_t regions_number(struct regions *regions, struct region region)
{
	return intern_add(&regions->regions, &region, sizeof(region)) + 1;
}

struct region regions_get(const struct regions *regions, uint32_t number)
{
	return *(const struct region *)intern_key(&regions->regions, number - 1, NULL);
}

// Segments may share a page of the file, and then the one with code is meant.
static struct segment region_segment(struct region region)
{
	struct segment segment = { region.file };
	FOR_EACH (const GElf_Phdr, load, &region.file->loads) {
		if (load->p_offset + load->p_filesz <= region.offset ||
		    load->p_offset >= region.offset + (region.end - region.start))
			continue;
		segment = (struct segment){ region.file, load->p_vaddr, load->p_offset };
		if (load->p_flags & PF_X)
			break;
	}
	return segment;
}

uint64_t region_bias(struct region region)
{
	struct segment segment = region_segment(region);
	return region.start - (region.offset + segment.address - segment.offset);
}

struct region region_of_segment(struct mapped_file *file, const GElf_Phdr *load, uint64_t bias)
{
	uint64_t page = (uint64_t)getpagesize(), start = bias + load->p_vaddr;
	return (struct region){ start & -page, (start + load->p_filesz + page - 1) & -page,
				load->p_offset & -page, file };
}

static uint32_t metadata_note(struct regions *regions, struct segment segment, struct bytes *notes)
{
	uint32_t count = regions->segments.count;
	uint32_t id = intern_add(&regions->segments, &segment, sizeof(segment)) + 1;
	if (id <= count)
		return id;
	// Every value is hexadecimal, so none needs escaping.
	char json[BUILD_ID_TEXT_SIZE + 128];
	(void)snprintf(json, sizeof(json),
		       "{\"type\":\"ELF\",\"build_id\":\"%s\",\"p_vaddr\":\"0x%" PRIx64
		       "\",\"p_offset\":\"0x%" PRIx64 "\"}",
		       segment.file->build_id, segment.address, segment.offset);
	NOTE_ADD(notes, NOTE_MAPPING_METADATA, { id }, { .text = json }, { .text = "" });
	return id;
}

void regions_note(struct regions *regions, uint32_t number, const char *path, struct bytes *notes)
{
	struct region region = regions_get(regions, number);
	uint32_t metadata = region.file ? metadata_note(regions, region_segment(region), notes) : 0;
	NOTE_ADD(notes, NOTE_MAPPING, { number }, { region.start }, { region.end },
		 { region.offset }, { .text = region.file ? region.file->path : path },
		 { metadata });
}
