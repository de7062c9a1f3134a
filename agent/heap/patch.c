// Points allocators' dynamic symbols at stubs, and then the slots that were bound before.
//
// From the first step on, the loader itself binds each caller to the stub of the allocator that
// it would have chosen, before any constructor runs. So lazy binding, versions, scopes and dlopen
// are all left to it. A stub tells its target, so going back needs no list of what was changed.
#include "agent/heap/patch.h"

#include "agent/guest/loader_gate.h"
#include "agent/heap/functions.h"
#include "agent/heap/module.h"
#include "agent/heap/state.h"

#include <dlfcn.h>
#include <string.h>

struct scan {
	bool hooking;	 // Or going back.
	bool every_slot; // Even if no allocator is new.
	struct findings *findings;
	bool unsettled;	     // A file was being loaded.
	const char *novelty; // A file whose symbols this scan changed.
	bool rebound;
	unsigned wrapper_count;
};

static unsigned long long loads_seen;
static bool just_applied;

static bool is_program(const struct module *module)
{
	return !module->info->dlpi_name[0];
}

static const char *name_of(const struct module *module)
{
	return is_program(module) ? "the executable" : basename(module->info->dlpi_name);
}

static void exchange(struct scan *scan, const struct module *module, uintptr_t *word,
		     uintptr_t from, uintptr_t to)
{
	if (!module_exchange(module, word, from, to))
		finding_set(scan->findings->obstacle,
			    "the process may not change the linking tables of %s: %m",
			    name_of(module));
}

static void symbol_hook(struct scan *scan, const struct module *module, ElfW(Sym) * symbol,
			const struct function *function)
{
	if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		finding_set(scan->findings->unseen,
			    "%s chooses its %s at run time, so calls of it are missing",
			    name_of(module), function->name);
	if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
		return;
	uintptr_t bias = module->info->dlpi_addr, value = symbol->st_value;
	struct hook *hook = hook_of_stub(bias + value);
	if (hook) {
		hook->current = true;
		return;
	}
	// Of glibc's functions, only reallocarray calls another through a slot.
	bool alone = module_defines(module, "gnu_get_libc_version") &&
		     function->shape != SHAPE_REALLOCARRAY;
	hook = hook_for(bias + value, function->shape, alone);
	if (!hook) {
		finding_set(scan->findings->obstacle,
			    "the process has had over %d allocation functions", HOOKS_MAX);
		return;
	}
	exchange(scan, module, &symbol->st_value, value, hook_stub(hook) - bias);
	scan->novelty = name_of(module);
}

static void symbol_restore(struct scan *scan, const struct module *module, ElfW(Sym) * symbol)
{
	uintptr_t bias = module->info->dlpi_addr, value = symbol->st_value;
	const struct hook *hook = hook_of_stub(bias + value);
	if (hook)
		exchange(scan, module, &symbol->st_value, value, hook->target - bias);
}

static void wrapper_add(struct scan *scan, const struct module *module, const ElfW(Sym) * symbol)
{
	if (scan->wrapper_count == HEAP_WRAPPERS_MAX)
		return;
	struct span *span = &heap_state->wrappers[scan->wrapper_count++];
	span->start = module->info->dlpi_addr + symbol->st_value;
	span->size = symbol->st_size;
}

// A C++ runtime's operators call malloc and free, where they are seen once. The executable calls
// its own functions directly, and to see only some calls would show freed blocks as leaks.
static void symbol_visit(struct scan *scan, const struct module *module, ElfW(Sym) * symbol,
			 const struct function *function)
{
	bool wraps = function_is_operator(function) && module_is_cxx_runtime(module);
	if (!scan->hooking)
		symbol_restore(scan, module, symbol);
	else if (wraps && function->shape == SHAPE_MALLOC)
		wrapper_add(scan, module, symbol);
	else if (!wraps && !is_program(module))
		symbol_hook(scan, module, symbol, function);
}

static int symbols_visit(struct dl_phdr_info *info, size_t size, void *context)
{
	(void)size;
	struct scan *scan = context;
	struct module module;
	if (!module_open(info, &module)) {
		scan->unsettled = true;
		return 0;
	}
	for (const struct function *function = heap_functions; function->name[0]; function++)
		for (ElfW(Sym) *symbol = NULL;
		     (symbol = module_definition(&module, function->name, symbol));)
			symbol_visit(scan, &module, symbol, function);
	return 0;
}

// A slot that holds an executable's PLT entry is left alone: that entry's own slot is hooked.
static void slot_visit(const struct module *module, uintptr_t *slot, void *context)
{
	struct scan *scan = context;
	uintptr_t value = __atomic_load_n(slot, __ATOMIC_RELAXED);
	const struct hook *hook = scan->hooking ? hook_of_target(value) : hook_of_stub(value);
	if (!hook)
		return;
	// The agent's own blocks are not counted, but it may free one that libc made.
	if (scan->hooking && hook->shape != SHAPE_FREE &&
	    span_holds(&heap_state->agent, (uintptr_t)slot))
		return;
	exchange(scan, module, slot, value, scan->hooking ? hook_stub(hook) : hook->target);
	scan->rebound = true;
}

static int slots_visit(struct dl_phdr_info *info, size_t size, void *scan)
{
	(void)size;
	struct module module;
	if (module_open(info, &module))
		module_slots(&module, slot_visit, scan);
	return 0;
}

// Runs inside dl_iterate_phdr, so no target is unloaded between the two passes.
static int scan_locked(struct dl_phdr_info *info, size_t size, void *context)
{
	(void)size;
	struct scan *scan = context;
	if (!scan->every_slot && info->dlpi_adds == loads_seen)
		return 1;
	hooks_outdate();
	(void)dl_iterate_phdr(symbols_visit, scan);
	atomic_store(&heap_state->wrapper_count, scan->wrapper_count);
	if (scan->every_slot || scan->novelty)
		(void)dl_iterate_phdr(slots_visit, scan);
	if (scan->novelty && scan->rebound)
		finding_set(scan->findings->late,
			    "%s was loaded with an allocator of its own, whose first calls may be "
			    "missing",
			    scan->novelty);
	// The loader raises the version when it makes a second namespace.
	if (_r_debug.r_version > 1)
		finding_set(scan->findings->unseen,
			    "the blocks of libraries that dlmopen loaded apart are missing");
	loads_seen = scan->unsettled ? 0 : info->dlpi_adds;
	return 1;
}

static void scan_run(struct scan first)
{
	struct scan second = first;
	loader_gate_enter();
	(void)dl_iterate_phdr(scan_locked, &first);
	// A file that was being loaded may have been bound to the symbols as they were. dladdr
	// waits for that load to end.
	if (first.unsettled && (first.every_slot || first.novelty)) {
		(void)dladdr(&loads_seen, &(Dl_info){ 0 });
		second.every_slot = true;
		(void)dl_iterate_phdr(scan_locked, &second);
	}
	loader_gate_leave();
}

void patch_apply(struct findings *findings)
{
	scan_run((struct scan){ true, true, findings });
	findings->late[0] = '\0';
	just_applied = true;
}

// A lazy binding that was under way at the start has by now stored the target, not the stub.
void patch_refresh(struct findings *findings)
{
	scan_run((struct scan){ true, just_applied, findings });
	just_applied = false;
}

void patch_revert(void)
{
	struct findings unheard = { 0 };
	scan_run((struct scan){ false, true, &unheard });
}
