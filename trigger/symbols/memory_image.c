// Reads /proc/PID/mem, which never stops or changes the process.
#include "trigger/symbols/memory_image.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum {
	HEAD_SIZE = 4096,
	IMAGE_SIZE_MAX = 512 << 20,
};

union head {
	Elf64_Ehdr header;
	char bytes[HEAD_SIZE];
};

static bool is_same_file(const struct mapping *a, const struct mapping *b)
{
	return a->inode == b->inode && a->device == b->device;
}

const struct mapping *memory_image_first(const struct maps *maps, const struct mapping *mapping)
{
	const struct mapping *first = mapping;
	for (const struct mapping *at = mapping;
	     at > BYTES_ITEMS(struct mapping, &maps->mappings);) {
		at--;
		if (at->inode && (!is_same_file(at, mapping) || at->offset > first->offset))
			break;
		if (at->inode)
			first = at;
	}
	return first;
}

static int memory_open(const struct process *process)
{
	return openat(process->live_fd, "mem", O_RDONLY | O_CLOEXEC);
}

// Section headers are not loaded, so the copy claims none.
static bool head_read(int memory, const struct mapping *first, union head *head_out)
{
	if (first->offset || pread(memory, head_out, HEAD_SIZE, (off_t)first->start) != HEAD_SIZE)
		return false;
	head_out->header.e_shoff = head_out->header.e_shnum = head_out->header.e_shstrndx = 0;
	return true;
}

bool memory_image_build_id(const struct process *process, const struct mapping *first,
			   char build_id_out[BUILD_ID_TEXT_SIZE])
{
	build_id_out[0] = '\0';
	SCOPED_FD int memory = memory_open(process);
	union head head;
	if (!head_read(memory, first, &head))
		return true;
	if (memcmp(head.bytes, ELFMAG, SELFMAG) != 0)
		return false;
	(void)elf_version(EV_CURRENT);
	Elf *elf = elf_memory(head.bytes, HEAD_SIZE);
	build_id_read(elf, build_id_out);
	(void)elf_end(elf);
	return true;
}

static void mapping_copy(int memory, const struct mapping *mapping, int image)
{
	char chunk[1 << 15];
	for (uint64_t done = 0, left; (left = mapping->end - mapping->start - done);) {
		ssize_t size = pread(memory, chunk, left < sizeof(chunk) ? left : sizeof(chunk),
				     (off_t)(mapping->start + done));
		uint64_t offset = mapping->offset + done;
		if (size <= 0 || offset > IMAGE_SIZE_MAX ||
		    pwrite(image, chunk, (size_t)size, (off_t)offset) != size)
			return;
		done += (uint64_t)size;
	}
}

static int image_create(void)
{
	return memfd_create("profattach-image", MFD_CLOEXEC);
}

bool memory_image_copy(const struct process *process, const struct maps *maps,
		       const struct mapping *first, struct elf_file *file_out)
{
	SCOPED_FD int memory = memory_open(process), image = image_create();
	union head head;
	if (!head_read(memory, first, &head) || memcmp(head.bytes, ELFMAG, SELFMAG) != 0)
		return false;
	uint64_t offset = 0;
	FOR_EACH (const struct mapping, mapping, &maps->mappings) {
		if (mapping < first || !mapping->inode)
			continue;
		if (!is_same_file(mapping, first) ||
		    (mapping->readable && mapping->offset < offset))
			break;
		if (mapping->readable) {
			mapping_copy(memory, mapping, image);
			offset = mapping->offset;
		}
	}
	return pwrite(image, &head.header, sizeof(head.header), 0) == sizeof(head.header) &&
	       elf_file_open(fd_take(&image), file_out);
}

bool memory_image_vdso(struct elf_file *file_out)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return false;
	SCOPED_FD int image = image_create();
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return write(image, header, size) == (ssize_t)size &&
	       elf_file_open(fd_take(&image), file_out);
}
