// Follows each x86-64 PLT entry's jump to the relocation of its slot, which holds in every layout.
#include "trigger/symbols/stubs.h"

#include "trigger/base/intern.h"
#include "trigger/nettrace/cursor.h"

enum {
	ENTRY_SIZE = 16,
	SHORT_ENTRY_SIZE = 8
};

static bool opcode_skip(struct cursor *code, const char *opcode)
{
	size_t size = strlen(opcode);
	bool there = cursor_left(code) >= size && memcmp(code->at, opcode, size) == 0;
	code->at += there ? size : 0;
	return there;
}

// The address of the slot that the entry jumps through, or 0.
static uint64_t entry_slot(struct cursor code, uint64_t address)
{
	static const char endbr64[] = "\xf3\x0f\x1e\xfa", bnd[] = "\xf2", jump[] = "\xff\x25";
	const uint8_t *start = code.at;
	(void)opcode_skip(&code, endbr64);
	(void)opcode_skip(&code, bnd);
	if (!opcode_skip(&code, jump))
		return 0;
	int32_t distance = (int32_t)cursor_u32(&code);
	return address + (uint64_t)(code.at - start) + (uint64_t)distance;
}

static void entries_read(const struct elf_file *file, const char *name, struct intern *slots,
			 struct bytes *stubs)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_file_section(file, name, &header), NULL);
	if (!data || !data->d_buf)
		return;
	size_t size = header.sh_entsize == SHORT_ENTRY_SIZE ? SHORT_ENTRY_SIZE : ENTRY_SIZE;
	struct cursor code = cursor_over(data->d_buf, data->d_size);
	for (uint64_t at = header.sh_addr; cursor_left(&code) >= size; at += size) {
		uint64_t slot = entry_slot(cursor_part(&code, size), at);
		if (slot &&
		    intern_add(slots, &slot, sizeof(slot)) == BYTES_COUNT(struct stub, stubs))
			BYTES_APPEND(stubs, struct stub, at, at + size);
	}
}

static void relocations_read(const struct elf_file *file, const char *name,
			     const struct intern *slots, struct bytes *stubs)
{
	GElf_Shdr header, symbols_header;
	Elf_Data *data = elf_getdata(elf_file_section(file, name, &header), NULL);
	if (!data)
		return;
	Elf_Scn *symbols = elf_getscn(file->elf, header.sh_link);
	GElf_Rela relocation;
	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		if (GELF_R_TYPE(relocation.r_info) == R_X86_64_RELATIVE)
			continue;
		uint32_t number = intern_find(slots, &relocation.r_offset, sizeof(uint64_t));
		if (number >= BYTES_COUNT(struct stub, stubs))
			continue;
		struct stub *stub = &BYTES_ITEMS(struct stub, stubs)[number];
		GElf_Sym symbol;
		if (GELF_R_TYPE(relocation.r_info) == R_X86_64_IRELATIVE)
			stub->resolver = (uint64_t)relocation.r_addend;
		else if (gelf_getshdr(symbols, &symbols_header) &&
			 gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation.r_info),
				     &symbol))
			stub->symbol =
				elf_strptr(file->elf, symbols_header.sh_link, symbol.st_name);
	}
}

void stubs_read(const struct elf_file *file, struct bytes *stubs)
{
	GElf_Ehdr header;
	if (!gelf_getehdr(file->elf, &header) || header.e_machine != EM_X86_64)
		return;
	SCOPED(intern_release) struct intern slots = { 0 };
	entries_read(file, ".plt.sec", &slots, stubs);
	entries_read(file, ".plt", &slots, stubs);
	entries_read(file, ".iplt", &slots, stubs);
	entries_read(file, ".plt.got", &slots, stubs);
	relocations_read(file, ".rela.plt", &slots, stubs);
	relocations_read(file, ".rela.dyn", &slots, stubs);
}
