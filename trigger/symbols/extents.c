// Reads the search table of .eh_frame_hdr. libdw tells the range of a row, but not of an entry.
#include "trigger/symbols/extents.h"

#include "trigger/nettrace/cursor.h"

#include <dwarf.h>

// The one form that linkers write.
struct table_header {
	uint8_t version, frames_encoding, count_encoding, row_encoding;
	int32_t frames;
	uint32_t count;
};

struct table_row {
	int32_t start, entry; // From the header.
};

struct frame_entry {
	uint32_t size, common;
	int32_t start; // From this field.
	uint32_t length;
};

// The file's bytes for the addresses from `start` to `end`, or none.
static struct cursor loaded_bytes(const struct elf_file *file, uint64_t start, uint64_t end)
{
	SCOPED_BYTES struct bytes loads = { 0 };
	elf_file_segments(file, PT_LOAD, &loads);
	FOR_EACH (GElf_Phdr, load, &loads) {
		if (start < load->p_vaddr || end < start || end - load->p_vaddr > load->p_filesz)
			continue;
		int64_t offset = (int64_t)(start - load->p_vaddr + load->p_offset);
		Elf_Data *data = elf_getdata_rawchunk(file->elf, offset, end - start, ELF_T_BYTE);
		if (data)
			return cursor_over(data->d_buf, data->d_size);
	}
	return cursor_over(NULL, 0);
}

void extents_read(const struct elf_file *file, struct bytes *extents)
{
	SCOPED_BYTES struct bytes segments = { 0 };
	elf_file_segments(file, PT_GNU_EH_FRAME, &segments);
	if (!segments.size)
		return;
	const GElf_Phdr *segment = BYTES_ITEMS(GElf_Phdr, &segments);
	uint64_t base = segment->p_vaddr;
	struct cursor table = loaded_bytes(file, base, base + segment->p_filesz);
	struct table_header header;
	cursor_copy(&table, &header, sizeof(header));
	if (header.version != 1 || header.frames_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
	    header.count_encoding != DW_EH_PE_udata4 ||
	    header.row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return;
	table = cursor_part(&table, (uint64_t)header.count * sizeof(struct table_row));

	struct table_row row;
	int64_t first = INT32_MAX, last = INT32_MIN;
	for (struct cursor rows = table; cursor_left(&rows);) {
		cursor_copy(&rows, &row, sizeof(row));
		first = row.entry < first ? row.entry : first;
		last = row.entry > last ? row.entry : last;
	}
	struct frame_entry entry;
	struct cursor entries = loaded_bytes(file, base + first, base + last + sizeof(entry));
	while (cursor_left(&entries) && cursor_left(&table)) {
		cursor_copy(&table, &row, sizeof(row));
		memcpy(&entry, entries.at + (row.entry - first), sizeof(entry));
		// Agreeing with the table proves that the entry has the usual encoding.
		int64_t field = (int64_t)row.entry + (int64_t)offsetof(struct frame_entry, start);
		if (field + entry.start == row.start)
			BYTES_APPEND(extents, struct extent, base + row.start,
				     base + row.start + entry.length);
	}
}

static int address_compare(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct extent *extent = item;
	return address < extent->start ? -1 : address >= extent->end;
}

const struct extent *extents_find(const struct bytes *extents, uint64_t address)
{
	if (!extents->size)
		return NULL;
	return bsearch(&address, extents->data, BYTES_COUNT(struct extent, extents),
		       sizeof(struct extent), address_compare);
}
