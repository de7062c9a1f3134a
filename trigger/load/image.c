// Reads the headers, exported symbols and unwind data of a mapped ELF file.
#include "trigger/load/image.h"

#include <dwarf.h>
#include <sys/mman.h>
#include <sys/param.h>

#define SPAN_MAX (UINT64_C(16) << 30)

enum {
	PAGE = 4096,
	FETCH_MAX = 256 << 20,
	CHAIN_MAX = 4096
};

// The only form of .eh_frame_hdr that linkers write.
struct unwind_index {
	uint8_t version, frames_encoding, count_encoding, table_encoding;
	int32_t frames;
	uint32_t count;
	struct {
		int32_t function, description;
	} table[];
};

const void *image_bytes(struct image *image, uint64_t address, uint64_t size)
{
	if (!range_holds(image->span, address) || size > image->span.end - address ||
	    size > FETCH_MAX)
		return NULL;
	uint64_t offset = address - image->span.start, end = howmany(offset + size, PAGE);
	for (uint64_t page = offset / PAGE; page < end; page++) {
		if (image->fetched[page])
			continue;
		size_t count = 1;
		while (page + count < end && !image->fetched[page + count])
			count++;
		if (pread(image->memory_fd, image->copy + page * PAGE, count * PAGE,
			  (off_t)(image->span.start + page * PAGE)) != (ssize_t)(count * PAGE))
			return NULL;
		memset(image->fetched + page, 1, count);
	}
	return image->copy + offset;
}

#define IMAGE_ITEMS(type, image, address, count)                                                   \
	((address) % _Alignof(type)                                                                \
		 ? NULL                                                                            \
		 : (const type *)image_bytes(image, address, (uint64_t)(count) * sizeof(type)))

static void dynamic_read(struct image *image, uint64_t address)
{
	uint64_t values[DT_NUM] = { 0 };
	for (const Elf64_Dyn *entry;
	     (entry = IMAGE_ITEMS(Elf64_Dyn, image, address, 1)) && entry->d_tag != DT_NULL;
	     address += sizeof(*entry)) {
		uint64_t value = entry->d_un.d_val;
		// The dynamic loader has relocated these in most images, but not in all.
		if (entry->d_tag != DT_STRSZ && entry->d_tag != DT_PLTRELSZ &&
		    !range_holds(image->span, value))
			value += image->bias;
		if (entry->d_tag == DT_GNU_HASH)
			image->gnu_hash = value;
		else if (entry->d_tag > 0 && entry->d_tag < DT_NUM)
			values[entry->d_tag] = value;
	}
	image->symbols = values[DT_SYMTAB];
	image->sysv_hash = values[DT_HASH];
	image->names = (struct range){ values[DT_STRTAB], values[DT_STRTAB] + values[DT_STRSZ] };
	image->plt_relocations =
		(struct range){ values[DT_JMPREL], values[DT_JMPREL] + values[DT_PLTRELSZ] };
}

static struct range segment_range(const struct image *image, const Elf64_Phdr *segment)
{
	uint64_t start = image->bias + segment->p_vaddr;
	return (struct range){ start, start + segment->p_memsz };
}

// Returns the address of the dynamic section.
static uint64_t segments_read(struct image *image, const Elf64_Phdr *segments, size_t count)
{
	uint64_t dynamic = 0;
	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
		if (segment->p_type == PT_LOAD && !image->span.end)
			image->bias = image->span.start - (segment->p_vaddr - segment->p_offset);
		struct range range = segment_range(image, segment);
		if (segment->p_type == PT_LOAD)
			image->span.end = roundup(range.end, PAGE);
		if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X))
			image->padding = (struct range){ range.end, image->span.end };
	}
	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++)
		if (segment->p_type == PT_GNU_EH_FRAME)
			image->unwind_index = segment_range(image, segment);
		else if (segment->p_type == PT_DYNAMIC)
			dynamic = segment_range(image, segment).start;
	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++)
		if (segment->p_type == PT_LOAD &&
		    range_holds(segment_range(image, segment), image->unwind_index.start))
			image->unwind_segment = segment_range(image, segment);
	return dynamic;
}

static const struct unwind_index *unwind_index_fetch(struct image *image)
{
	const struct unwind_index *index =
		IMAGE_ITEMS(struct unwind_index, image, image->unwind_index.start, 1);
	if (!index || index->frames_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
	    index->count_encoding != DW_EH_PE_udata4 ||
	    index->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return NULL;
	uint64_t size = sizeof(*index) + index->count * sizeof(index->table[0]);
	return image_bytes(image, image->unwind_index.start, size);
}

struct image *image_create(int memory_fd, uint64_t start)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segments[(PAGE - sizeof(Elf64_Ehdr)) / sizeof(Elf64_Phdr)];
	} first;
	if (pread(memory_fd, &first, sizeof(first), (off_t)start) != sizeof(first) ||
	    memcmp(first.header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    first.header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    first.header.e_phnum > COUNT_OF(first.segments))
		return NULL;
	size_t table_size = first.header.e_phnum * sizeof(Elf64_Phdr);
	if (first.header.e_phoff != sizeof(Elf64_Ehdr) &&
	    pread(memory_fd, first.segments, table_size, (off_t)(start + first.header.e_phoff)) !=
		    (ssize_t)table_size)
		return NULL;

	struct image read = { .memory_fd = memory_fd, .span.start = start };
	uint64_t dynamic = segments_read(&read, first.segments, first.header.e_phnum);
	if (read.span.end <= start || range_size(read.span) > SPAN_MAX)
		return NULL;
	struct image *image = calloc(1, sizeof(read) + range_size(read.span) / PAGE);
	read.copy = !image ? MAP_FAILED
			   : mmap(NULL, range_size(read.span), PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (read.copy == MAP_FAILED) {
		free(image);
		return NULL;
	}
	// Clearing a huge page would take longer than all that is read into it.
	(void)madvise(read.copy, range_size(read.span), MADV_NOHUGEPAGE);
	*image = read;
	image->fetched = (uint8_t *)(image + 1);
	dynamic_read(image, dynamic);
	return image;
}

void image_destroy(struct image *image)
{
	(void)dwarf_cfi_end(image->cfi);
	(void)elf_end(image->elf);
	(void)munmap(image->copy, range_size(image->span));
	free(image);
}

static struct range symbol_if_named(struct image *image, uint32_t index, const char *name)
{
	const Elf64_Sym *symbol =
		IMAGE_ITEMS(Elf64_Sym, image, image->symbols + index * sizeof(Elf64_Sym), 1);
	size_t size = strlen(name) + 1;
	const char *found = symbol && symbol->st_shndx != SHN_UNDEF
				    ? image_bytes(image, image->names.start + symbol->st_name, size)
				    : NULL;
	if (!found || memcmp(found, name, size) != 0)
		return (struct range){ 0 };
	uint64_t start = image->bias + symbol->st_value;
	return (struct range){ start, start + MAX(symbol->st_size, 1) };
}

// Zero when it cannot be read, which ends a chain in both kinds of hash table.
static uint32_t table_word(struct image *image, uint64_t table, uint64_t index)
{
	const uint32_t *word = IMAGE_ITEMS(uint32_t, image, table + index * sizeof(uint32_t), 1);
	return word ? *word : 0;
}

static struct range gnu_lookup(struct image *image, const char *name)
{
	enum {
		BUCKET_COUNT,
		FIRST_SYMBOL,
		FILTER_COUNT,
		FILTER_SHIFT,
		FILTER
	};
	uint64_t table = image->gnu_hash, bucket_count = table_word(image, table, BUCKET_COUNT);
	struct range found = { 0 };
	if (!bucket_count)
		return found;
	uint64_t buckets = FILTER + 2 * (uint64_t)table_word(image, table, FILTER_COUNT);
	uint64_t chains = buckets + bucket_count - table_word(image, table, FIRST_SYMBOL);
	uint32_t hash = (uint32_t)elf_gnu_hash(name);
	uint32_t index = table_word(image, table, buckets + hash % bucket_count);
	for (unsigned i = 0; index && !found.start && i < CHAIN_MAX; i++) {
		uint32_t link = table_word(image, table, chains + index);
		if ((link | 1) == (hash | 1))
			found = symbol_if_named(image, index, name);
		index = link & 1 ? 0 : index + 1;
	}
	return found;
}

static struct range sysv_lookup(struct image *image, const char *name)
{
	enum {
		BUCKET_COUNT,
		CHAIN_COUNT,
		BUCKETS
	};
	uint64_t table = image->sysv_hash, bucket_count = table_word(image, table, BUCKET_COUNT);
	struct range found = { 0 };
	if (!bucket_count)
		return found;
	uint32_t index = table_word(image, table, BUCKETS + elf_hash(name) % bucket_count);
	for (unsigned i = 0; index && !found.start && i < CHAIN_MAX; i++) {
		found = symbol_if_named(image, index, name);
		index = table_word(image, table, BUCKETS + bucket_count + index);
	}
	return found;
}

struct range image_symbol(struct image *image, const char *name)
{
	return image->gnu_hash ? gnu_lookup(image, name) : sysv_lookup(image, name);
}

struct range image_function(struct image *image, uint64_t address)
{
	const struct unwind_index *index = unwind_index_fetch(image);
	uint64_t base = image->unwind_index.start;
	size_t low = 0, high = index ? index->count : 0;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (base + (uint64_t)index->table[middle].function <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return (struct range){ 0 };
	return (struct range){ base + (uint64_t)index->table[low - 1].function,
			       low < index->count ? base + (uint64_t)index->table[low].function
						  : image->padding.start };
}

Dwarf_CFI *image_cfi(struct image *image)
{
	const struct unwind_index *index = image->elf ? NULL : unwind_index_fetch(image);
	if (!index)
		return image->cfi;
	uint64_t frames = image->unwind_index.start + offsetof(struct unwind_index, frames) +
			  (uint64_t)index->frames;
	if (!image_bytes(image, frames, image->unwind_segment.end - frames) ||
	    !image_bytes(image, image->span.start, PAGE))
		return NULL;

	// These headers make the copy a file that is loaded where the image is, so that libdw
	// takes the process's addresses. They replace headers that were read before.
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
	} *file = (void *)image->copy;
	file->header.e_shoff = file->header.e_shnum = file->header.e_shstrndx = 0;
	file->header.e_phoff = sizeof(file->header);
	file->header.e_phnum = 1;
	file->segment = (Elf64_Phdr){ .p_type = PT_GNU_EH_FRAME,
				      .p_offset = image->unwind_index.start - image->span.start,
				      .p_vaddr = image->unwind_index.start,
				      .p_filesz = range_size(image->unwind_index) };
	(void)elf_version(EV_CURRENT);
	image->elf = elf_memory((char *)image->copy, range_size(image->span));
	image->cfi = dwarf_getcfi_elf(image->elf);
	return image->cfi;
}
