// Reads and changes the dynamic-linking tables of a loaded file.
#include "agent/heap/module.h"

#include "agent/heap/module_x86_64.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static const ElfW(Phdr) * dynamic_segment(const struct dl_phdr_info *info)
{
	for (size_t i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
			return &info->dlpi_phdr[i];
	return NULL;
}

// The loader adds the bias in place, except where the dynamic section is read-only.
static void *table_at(const struct dl_phdr_info *info, const ElfW(Phdr) * dynamic, uintptr_t value)
{
	return (void *)(dynamic->p_flags & PF_W ? value : info->dlpi_addr + value);
}

bool module_open(const struct dl_phdr_info *info, struct module *module)
{
	*module = (struct module){ info };
	const ElfW(Phdr) *dynamic = dynamic_segment(info);
	if (!dynamic)
		return true;
	ElfW(Dyn) *entry = (void *)(info->dlpi_addr + dynamic->p_vaddr);
	// The loader enters a file here only after it has relocated and protected it.
	struct dl_find_object found;
	if (_dl_find_object(entry, &found) != 0)
		return false;

	uintptr_t values[DT_NUM] = { 0 }, relative_count = 0;
	for (; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag > 0 && entry->d_tag < DT_NUM)
			values[entry->d_tag] = entry->d_un.d_val;
		else if (entry->d_tag == DT_GNU_HASH)
			module->gnu_hash = table_at(info, dynamic, entry->d_un.d_ptr);
		else if (entry->d_tag == DT_RELACOUNT)
			relative_count = entry->d_un.d_val;
	}
	module->symbols = table_at(info, dynamic, values[DT_SYMTAB]);
	module->strings = table_at(info, dynamic, values[DT_STRTAB]);
	if (values[DT_HASH])
		module->hash = table_at(info, dynamic, values[DT_HASH]);
	if (values[DT_RELA]) {
		const ElfW(Rela) *all = table_at(info, dynamic, values[DT_RELA]);
		module->data = (struct relocations){ all + relative_count,
						     all + values[DT_RELASZ] / sizeof(*all) };
	}
	if (values[DT_JMPREL]) {
		const ElfW(Rela) *all = table_at(info, dynamic, values[DT_JMPREL]);
		module->calls =
			(struct relocations){ all, all + values[DT_PLTRELSZ] / sizeof(*all) };
	}
	return true;
}

// The indices of the symbols that may be called `name`.
struct candidates {
	size_t first, end;
};

static struct candidates candidates_for(const struct module *module, const char *name)
{
	const struct {
		uint32_t bucket_count, first_hashed, bloom_count, bloom_shift;
	} *table = (const void *)module->gnu_hash;
	if (!table || !table->bucket_count)
		return (struct candidates){ 0, module->hash ? module->hash[1] : 0 };
	uint32_t hash = 5381;
	for (; *name; name++)
		hash = hash * 33 + (unsigned char)*name;
	const uint32_t *buckets =
		(const void *)((const uintptr_t *)(table + 1) + table->bloom_count);
	const uint32_t *chains = buckets + table->bucket_count;
	size_t first = buckets[hash % table->bucket_count], last = first;
	if (!first)
		return (struct candidates){ 0 };
	while (!(chains[last - table->first_hashed] & 1))
		last++;
	return (struct candidates){ first, last + 1 };
}

ElfW(Sym) *
	module_definition(const struct module *module, const char *name, const ElfW(Sym) * previous)
{
	struct candidates range = candidates_for(module, name);
	if (previous)
		range.first = (size_t)(previous - module->symbols) + 1;
	for (size_t i = range.first; i < range.end; i++) {
		ElfW(Sym) *symbol = &module->symbols[i];
		if (symbol->st_shndx != SHN_UNDEF &&
		    !strcmp(module->strings + symbol->st_name, name))
			return symbol;
	}
	return NULL;
}

// The first with NULL, and NULL after the last.
static const ElfW(Rela) * relocation_next(const struct module *module, const ElfW(Rela) * previous)
{
	const struct relocations *data = &module->data, *calls = &module->calls;
	if (previous && previous >= calls->first && previous < calls->end)
		return previous + 1 < calls->end ? previous + 1 : NULL;
	const ElfW(Rela) *next = previous ? previous + 1 : data->first;
	if (next < data->end)
		return next;
	return calls->first < calls->end ? calls->first : NULL;
}

bool module_imports(const struct module *module, const char *name)
{
	for (const ElfW(Rela) *relocation = NULL;
	     (relocation = relocation_next(module, relocation));) {
		const ElfW(Sym) *symbol = &module->symbols[ELF64_R_SYM(relocation->r_info)];
		if (symbol->st_shndx == SHN_UNDEF &&
		    !strcmp(module->strings + symbol->st_name, name))
			return true;
	}
	return false;
}

void module_slots(const struct module *module,
		  void (*visit)(const struct module *module, uintptr_t *slot, void *context),
		  void *context)
{
	uintptr_t bias = module->info->dlpi_addr;
	for (const ElfW(Rela) *relocation = NULL;
	     (relocation = relocation_next(module, relocation));) {
		if (relocation_binds_address(relocation) &&
		    relocation->r_offset % sizeof(uintptr_t) == 0)
			visit(module, (uintptr_t *)(bias + relocation->r_offset), context);
	}
}

// Asks the kernel to add 0, since the program may have changed what the headers say. errno is
// EFAULT for a read-only word.
static bool is_writable(uintptr_t *word)
{
	uint32_t nobody = 0;
	return syscall(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, NULL, word,
		       FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

static int read_only_protection(const struct dl_phdr_info *info, uintptr_t address)
{
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			return PROT_READ | PROT_EXEC;
	}
	return PROT_READ;
}

bool module_exchange(const struct module *module, uintptr_t *word, uintptr_t from, uintptr_t to)
{
	size_t page_size = getauxval(AT_PAGESZ);
	void *page = (void *)((uintptr_t)word & -page_size);
	int protection = read_only_protection(module->info, (uintptr_t)word);
	bool writable = is_writable(word);
	if (!writable &&
	    (errno != EFAULT || mprotect(page, page_size, protection | PROT_WRITE) != 0))
		return false;
	(void)__atomic_compare_exchange_n(word, &from, to, false, __ATOMIC_SEQ_CST,
					  __ATOMIC_SEQ_CST);
	if (!writable)
		(void)mprotect(page, page_size, protection);
	return true;
}
