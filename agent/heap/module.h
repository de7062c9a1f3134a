// A loaded file's dynamic symbols and the words that the loader bound to them. For a library, call
// all of this inside dl_iterate_phdr, which keeps it mapped.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct module {
	const struct dl_phdr_info *info;
	ElfW(Sym) * symbols;
	const char *strings;
	const uint32_t *gnu_hash, *hash;
	struct relocations {
		const ElfW(Rela) * first, *end;
	} data, calls;
};

// False while the loader is still relocating it.
bool module_open(const struct dl_phdr_info *info, struct module *module);

// The next definition of `name` after `previous`, which is NULL at first. Versions may differ.
ElfW(Sym) * module_definition(const struct module *module, const char *name,
			      const ElfW(Sym) * previous);

static inline bool module_defines(const struct module *module, const char *name)
{
	return module_definition(module, name, NULL) != NULL;
}

// Whether its operator new is the standard one, which calls malloc.
static inline bool module_is_cxx_runtime(const struct module *module)
{
	return module_defines(module, "_ZSt15set_new_handlerPFvvE") &&
	       !module_defines(module, "malloc");
}

bool module_imports(const struct module *module, const char *name);

// Visits each word that may hold the address of another file's function. The loader's own pointers
// to malloc are not among them: for a TLS descriptor, it calls those with vector registers live.
void module_slots(const struct module *module,
		  void (*visit)(const struct module *module, uintptr_t *slot, void *context),
		  void *context);

// Replaces a word, even a read-only one, unless it no longer holds `from`. False, with errno, when
// the page cannot be made writable.
bool module_exchange(const struct module *module, uintptr_t *word, uintptr_t from, uintptr_t to);
