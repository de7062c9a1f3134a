// Knows the three ways of packing: SHF_COMPRESSED, the older .zdebug sections, and MiniDebugInfo.
#include "trigger/symbols/packed.h"

#include <endian.h>
#include <lzma.h>

enum {
	ALLOWANCE = 64 << 20,
	RATIO_MAX = 100
};

static uint64_t zdebug_size(Elf_Scn *section)
{
	struct __attribute__((packed)) {
		char magic[4];
		uint64_t size;
	} old;
	const Elf_Data *data = elf_rawdata(section, NULL);
	if (!data || !data->d_buf || data->d_size < sizeof(old))
		return 0;
	memcpy(&old, data->d_buf, sizeof(old));
	return be64toh(old.size);
}

// An xz stream tells its size only at its end, so it is unpacked, until that passes `limit`.
static uint64_t xz_size(Elf_Scn *section, uint64_t limit)
{
	const Elf_Data *data = elf_rawdata(section, NULL);
	lzma_stream stream = LZMA_STREAM_INIT;
	if (!data || !data->d_buf)
		return 0;
	stream.next_in = data->d_buf;
	stream.avail_in = data->d_size;
	lzma_ret result = lzma_auto_decoder(&stream, UINT64_MAX, LZMA_CONCATENATED);
	for (uint8_t sink[1 << 15]; result == LZMA_OK && stream.total_out <= limit;) {
		stream.next_out = sink;
		stream.avail_out = sizeof(sink);
		result = lzma_code(&stream, LZMA_FINISH);
	}
	uint64_t size = stream.total_out;
	lzma_end(&stream);
	return size;
}

static uint64_t unpacked_size(Elf *elf, size_t names, Elf_Scn *section, uint64_t limit)
{
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header))
		return 0;
	// libelf never unpacks more than a header says.
	GElf_Chdr packing;
	if (header.sh_flags & SHF_COMPRESSED)
		return gelf_getchdr(section, &packing) ? packing.ch_size : 0;
	const char *name = elf_strptr(elf, names, header.sh_name);
	if (name && strncmp(name, ".zdebug", strlen(".zdebug")) == 0)
		return zdebug_size(section);
	return name && strcmp(name, ".gnu_debugdata") == 0 ? xz_size(section, limit) : 0;
}

bool packed_size_is_fair(const struct elf_file *file)
{
	size_t names;
	if (!file->elf || elf_getshdrstrndx(file->elf, &names) < 0)
		return true;
	uint64_t room = ALLOWANCE + RATIO_MAX * (uint64_t)file->status.st_size;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		uint64_t size = unpacked_size(file->elf, names, section, room);
		if (size > room)
			return false;
		room -= size;
	}
	return true;
}
