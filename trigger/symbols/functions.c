// Gathers a module's symbols into one sorted table.
#include "trigger/symbols/functions.h"

#include "trigger/symbols/extents.h"
#include "trigger/symbols/spelling.h"
#include "trigger/symbols/stubs.h"

#include <elfutils/libdwfl.h>

enum {
	// Aliases and nested symbols are looked for no further back than this.
	NEIGHBOURS_MAX = 4096,
	SYMBOLS_SIZE_MAX = 1 << 30,
};

struct entry {
	uint64_t start, end;
	uint64_t reach; // The highest end of this entry and those before it.
	uint32_t symbol;
	bool local;
};

void functions_release(struct functions *functions)
{
	bytes_release(&functions->entries);
	bytes_release(&functions->symbols);
	bytes_release(&functions->extents);
}

static void entry_add(struct functions *functions, struct entry entry, const char *symbol,
		      size_t size, const char *suffix)
{
	if (entry.end <= entry.start || !size || functions->symbols.size > SYMBOLS_SIZE_MAX)
		return;
	entry.symbol = (uint32_t)functions->symbols.size;
	bytes_append(&functions->symbols, symbol, size);
	bytes_append(&functions->symbols, suffix, strlen(suffix) + 1);
	if (!functions->symbols.failed)
		bytes_append(&functions->entries, &entry, sizeof(entry));
}

static int start_compare(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return (a->start > b->start) - (a->start < b->start);
}

static void entries_sort(struct functions *functions)
{
	if (!functions->entries.size)
		return;
	qsort(functions->entries.data, BYTES_COUNT(struct entry, &functions->entries),
	      sizeof(struct entry), start_compare);
	uint64_t reach = 0;
	FOR_EACH (struct entry, entry, &functions->entries)
		entry->reach = reach = entry->end > reach ? entry->end : reach;
}

static int own_file_give(Dwfl_Module *module, void **elf, const char *name, Dwarf_Addr base,
			 char **path_out, Elf **elf_out)
{
	(void)module, (void)name, (void)base, (void)path_out;
	*elf_out = elf_begin(-1, ELF_C_READ, *elf); // One more reference.
	return -1;
}

static int no_file_give(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
			const char *path, const char *link, GElf_Word crc, char **path_out)
{
	(void)module, (void)context, (void)name, (void)base, (void)path, (void)link, (void)crc;
	(void)path_out;
	return -1;
}

static void symbol_add(struct functions *functions, const GElf_Sym *symbol, const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return;
	struct entry entry = { .start = symbol->st_value,
			       .end = symbol->st_value + symbol->st_size,
			       .local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL };
	// Assembly often leaves the size out. Only unwind data can then say where it ends.
	const struct extent *extent =
		symbol->st_size ? NULL : extents_find(&functions->extents, entry.start);
	if (extent && extent->start == entry.start)
		entry.end = extent->end;
	name = spelling_unaliased(name);
	entry_add(functions, entry, name, strnlen(name, SPELLING_MAX), "");
}

// libdwfl unpacks MiniDebugInfo, and finds .dynsym in a file that has no section headers.
static void symbols_add(struct functions *functions, const struct elf_file *file, uint64_t bias)
{
	static const Dwfl_Callbacks callbacks = { own_file_give, no_file_give };
	SCOPED_BYTES struct bytes loads = { 0 };
	elf_file_segments(file, PT_LOAD, &loads);
	Dwfl *session = loads.size ? dwfl_begin(&callbacks) : NULL;
	if (!session)
		return;
	const GElf_Phdr *first = BYTES_ITEMS(GElf_Phdr, &loads);
	uint64_t start = bias + (first->p_vaddr & -first->p_align);
	Dwfl_Module *module = dwfl_report_module(session, "", start, UINT64_MAX);
	void **context;
	if (dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL))
		*context = file->elf;
	for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name =
			dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
		if (name)
			symbol_add(functions, &symbol, name);
	}
	dwfl_end(session);
	entries_sort(functions);
}

static void stubs_add(struct functions *functions, const struct elf_file *file)
{
	SCOPED_BYTES struct bytes stubs = { 0 }, names = { 0 };
	stubs_read(file, &stubs);
	// Adding entries unsorts the table and moves its names, so resolvers are looked up first.
	FOR_EACH (struct stub, stub, &stubs) {
		struct function resolver;
		if (stub->resolver && functions_find(functions, stub->resolver, &resolver))
			stub->symbol = resolver.symbol;
		const char *name =
			stub->symbol && names.size < SYMBOLS_SIZE_MAX ? stub->symbol : "";
		bytes_append(&names, name, strnlen(name, SPELLING_MAX));
		(void)bytes_extend(&names, 1);
	}
	if (names.failed || !names.size)
		return;
	const char *name = (const char *)names.data;
	FOR_EACH (struct stub, stub, &stubs) {
		entry_add(functions, (struct entry){ stub->start, stub->end }, name,
			  strcspn(name, "@"), "@plt");
		name += strlen(name) + 1;
	}
	entries_sort(functions);
}

void functions_add(struct functions *functions, const struct elf_file *file, uint64_t bias)
{
	if (!functions->extents.size)
		extents_read(file, &functions->extents);
	symbols_add(functions, file, bias);
	stubs_add(functions, file);
}

static const char *entry_symbol(const struct functions *functions, const struct entry *entry)
{
	return (const char *)functions->symbols.data + entry->symbol;
}

// The name that a programmer calls: malloc before __libc_malloc, and free before cfree.
static bool alias_is_better(const struct functions *functions, const struct entry *a,
			    const struct entry *b)
{
	const char *a_name = entry_symbol(functions, a), *b_name = entry_symbol(functions, b);
	long order = (long)strspn(a_name, "_") - (long)strspn(b_name, "_");
	if (!order)
		order = a->local - b->local;
	if (!order)
		order = (long)strcspn(a_name, "@") - (long)strcspn(b_name, "@");
	return (order ? order : strcmp(a_name, b_name)) < 0;
}

bool functions_find(const struct functions *functions, uint64_t address,
		    struct function *function_out)
{
	const struct entry *entries = BYTES_ITEMS(struct entry, &functions->entries), *best = NULL;
	size_t count = BYTES_COUNT(struct entry, &functions->entries), after = 0;
	for (size_t end = count; after < end;) {
		size_t middle = after + (end - after) / 2;
		if (entries[middle].start <= address)
			after = middle + 1;
		else
			end = middle;
	}

	uint64_t floor = 0, ceiling = after < count ? entries[after].start : UINT64_MAX;
	for (size_t i = after; i-- && after - i <= NEIGHBOURS_MAX && entries[i].reach > address;) {
		const struct entry *entry = &entries[i];
		if (best && entry->start != best->start)
			break;
		if (entry->end <= address)
			floor = entry->end > floor ? entry->end : floor;
		else if (!best || alias_is_better(functions, entry, best))
			best = entry;
	}
	if (best) {
		*function_out = (struct function){ best->start > floor ? best->start : floor,
						   best->end < ceiling ? best->end : ceiling,
						   entry_symbol(functions, best) };
		return true;
	}
	const struct extent *extent = extents_find(&functions->extents, address);
	if (extent)
		*function_out = (struct function){ extent->start, extent->end };
	return extent;
}
