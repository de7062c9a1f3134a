// Loads a module in two steps, symbols and then the far larger DWARF, and gives its descriptors
// back.
#include "trigger/symbols/module.h"

#include "trigger/symbols/packed.h"

#include <elfutils/libdwelf.h>

struct module {
	struct elf_file file, debug, shared;
	uint64_t bias;
	struct debug_places places;
	char build_id[BUILD_ID_TEXT_SIZE];
	bool has_functions, has_sources;
	struct functions functions;
	Dwarf *dwarf, *shared_dwarf;
	struct sources sources;
	char path[];
};

struct module *module_create(struct elf_file *file, uint64_t bias, const char *build_id,
			     const struct debug_places *places)
{
	size_t path_size = strlen(places->path) + 1;
	struct module *module = malloc(sizeof(*module) + path_size);
	if (!module)
		return NULL;
	*module = (struct module){ *file, ELF_FILE_NONE, ELF_FILE_NONE, bias, *places };
	module->places.path = memcpy(module->path, places->path, path_size);
	(void)snprintf(module->build_id, sizeof(module->build_id), "%s", build_id);
	*file = ELF_FILE_NONE;
	return module;
}

void module_destroy(struct module *module)
{
	if (!module)
		return;
	sources_release(&module->sources);
	functions_release(&module->functions);
	(void)dwarf_end(module->dwarf);
	(void)dwarf_end(module->shared_dwarf);
	elf_file_close(&module->shared);
	elf_file_close(&module->debug);
	elf_file_close(&module->file);
	free(module);
}

static void functions_load(struct module *module)
{
	module->has_functions = true;
	if (elf_file_changed(&module->file) || !packed_size_is_fair(&module->file))
		elf_file_close(&module->file);
	if (module->file.elf)
		functions_add(&module->functions, &module->file, module->bias);
	bool is_whole = debug_file_has(&module->file, DEBUG_WORTH_DWARF) &&
			debug_file_has(&module->file, DEBUG_WORTH_SYMBOLS);
	if (!is_whole &&
	    debug_search_module(&module->places, module->build_id, &module->file, &module->debug) &&
	    !packed_size_is_fair(&module->debug))
		elf_file_close(&module->debug);
	if (module->debug.elf)
		functions_add(&module->functions, &module->debug, 0);

	if (!debug_file_has(&module->debug, DEBUG_WORTH_DWARF))
		elf_file_close(&module->debug);
	if (module->debug.elf || !debug_file_has(&module->file, DEBUG_WORTH_DWARF))
		elf_file_close(&module->file);
}

// Left without its shared file, libdw would itself open whatever path the DWARF names.
static bool shared_load(struct module *module)
{
	const char *link;
	const void *id;
	if (dwelf_dwarf_gnu_debugaltlink(module->dwarf, &link, &id) == 0)
		return true;
	if (!debug_search_shared(&module->places, module->dwarf, &module->shared) ||
	    !packed_size_is_fair(&module->shared))
		return false;
	module->shared_dwarf = dwarf_begin_elf(module->shared.elf, DWARF_C_READ, NULL);
	if (!module->shared_dwarf ||
	    dwelf_dwarf_gnu_debugaltlink(module->shared_dwarf, &link, &id) != 0)
		return false;
	dwarf_setalt(module->dwarf, module->shared_dwarf);
	return true;
}

static void sources_load(struct module *module)
{
	module->has_sources = true;
	struct elf_file *file = module->debug.elf ? &module->debug : &module->file;
	if (file->elf && !elf_file_changed(file) && sources_have_room())
		module->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (module->dwarf && sources_have_room() && shared_load(module))
		sources_begin(&module->sources, module->dwarf);
	elf_file_finish_reading(file);
	elf_file_finish_reading(&module->shared);
}

bool module_function(struct module *module, uint64_t address, struct function *function_out)
{
	if (!module->has_functions)
		functions_load(module);
	return functions_find(&module->functions, address, function_out);
}

size_t module_sources(struct module *module, uint64_t address,
		      struct source_frame frames_out[INLINE_DEPTH_MAX])
{
	if (!module->has_functions)
		functions_load(module);
	if (!module->has_sources)
		sources_load(module);
	size_t count = sources_find(&module->sources, address, frames_out);
	// DWARF knows write as __libc_write, and a function must not go by two names.
	struct function real;
	for (size_t i = 0; i < count; i++)
		if (frames_out[i].is_self && module_function(module, address, &real) && real.symbol)
			frames_out[i].symbol = real.symbol;
	return count;
}
