// The signs of an allocator that is linked into the executable.
#include "agent/heap/executable.h"

#include "agent/guest/loader_gate.h"
#include "agent/heap/functions.h"
#include "agent/heap/module.h"

#include <string.h>

enum {
	// Reading constants brings them into memory, and some executables carry gigabytes.
	SEARCH_BYTES_MAX = 32 << 20
};

static const struct known_allocator {
	char name[12];
	char symbol[12];
	char message[16]; // Text that is there even when the symbols are hidden.
} known[] = {
	{ "jemalloc", "je_malloc", "<jemalloc>: " },
	{ "tcmalloc", "tc_malloc", "tcmalloc.cc" },
	{ "mimalloc", "mi_malloc", "mimalloc: " },
};

static int first_copy(struct dl_phdr_info *info, size_t size, void *copy)
{
	(void)size;
	*(struct dl_phdr_info *)copy = *info;
	return 1;
}

static bool has_text(const struct dl_phdr_info *info, const char *text)
{
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		size_t size =
			segment->p_filesz < SEARCH_BYTES_MAX ? segment->p_filesz : SEARCH_BYTES_MAX;
		if (segment->p_type == PT_LOAD && segment->p_flags == PF_R &&
		    memmem((void *)(info->dlpi_addr + segment->p_vaddr), size, text, strlen(text)))
			return true;
	}
	return false;
}

static bool imports_allocator(const struct module *program)
{
	for (const struct function *function = heap_functions; function->name[0]; function++)
		if (module_imports(program, function->name))
			return true;
	return false;
}

void executable_examine(struct findings *findings)
{
	struct dl_phdr_info info;
	loader_gate_enter();
	(void)dl_iterate_phdr(first_copy, &info);
	loader_gate_leave();
	struct module program;
	(void)module_open(&info, &program);

	if (module_defines(&program, "malloc") && !module_imports(&program, "__libc_malloc"))
		finding_set(findings->obstacle,
			    "the executable has its own malloc and calls it directly, which cannot "
			    "be seen; link the allocator as a shared library");
	// All the known ones call madvise, and most other programs need not be searched.
	bool suspect = module_imports(&program, "madvise");
	for (const struct known_allocator *one = known;
	     one < known + sizeof(known) / sizeof(*known); one++)
		if (module_defines(&program, one->symbol) ||
		    (suspect && has_text(&info, one->message)))
			finding_set(findings->unseen,
				    "%s is linked into the executable, and its blocks are missing",
				    one->name);
	if (module_defines(&program, "_Znwm") && !module_is_cxx_runtime(&program))
		finding_set(findings->unseen,
			    "the executable has its own operator new, which is seen "
			    "only where it calls malloc");
	if (!imports_allocator(&program))
		finding_set(findings->unseen,
			    "the executable calls no shared allocator; if it has one "
			    "of its own, those blocks are missing");
}
