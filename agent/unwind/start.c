// Maps the tables, and learns what a walk could not ask for in a signal handler.
#include "agent/unwind/cache.h"
#include "agent/unwind/process.h"
#include "agent/unwind/unwind.h"
#include "common/sparse.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

extern void *__libc_stack_end;

// dl_iterate_phdr tells how many modules were ever loaded, but takes a lock. The count lives in
// the loader's data at no published place, so every word there that holds its value is watched.
static void find_load_counters(uintptr_t start, uintptr_t end, uint64_t loads)
{
	struct unwind_process *process = &unwind_process;
	for (uintptr_t at = (start + WORD - 1) & -(uintptr_t)WORD; at + WORD <= end; at += WORD) {
		if (word_at(at) != loads)
			continue;
		if (process->load_counter_count < LOAD_COUNTERS_MAX)
			process->load_counters[process->load_counter_count] = at;
		process->load_counter_count++;
	}
}

static int examine_loader(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)size;
	(void)unused;
	struct unwind_process *process = &unwind_process;
	if (info->dlpi_addr != process->loader->l_addr)
		return 0;
	process->load_counter_count = 0;
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;
		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_offset == 0)
			process->loader_entry = info->dlpi_addr + ((ElfW(Ehdr) *)start)->e_entry;
		if (segment->p_flags & PF_W)
			find_load_counters(start, start + segment->p_memsz, info->dlpi_adds);
	}
	if (process->load_counter_count > LOAD_COUNTERS_MAX)
		process->load_counter_count = 0;
	return 1;
}

static void examine_process(void)
{
	struct unwind_process *process = &unwind_process;
	struct dl_find_object loader;
	if (_dl_find_object((void *)_r_debug.r_brk, &loader) == 0) {
		process->loader = loader.dlfo_link_map;
		(void)dl_iterate_phdr(examine_loader, NULL);
	}
	process->program_header = page_start(getauxval(AT_PHDR));

	const rlim_t size_max = 1 << 30;
	struct rlimit limit = { size_max, size_max };
	(void)getrlimit(RLIMIT_STACK, &limit);
	process->main_stack_top = page_start((uintptr_t)__libc_stack_end) + PAGE;
	process->main_stack_limit =
		process->main_stack_top - (limit.rlim_cur < size_max ? limit.rlim_cur : size_max);
}

bool unwind_start(void)
{
	static pthread_once_t examined = PTHREAD_ONCE_INIT;
	atomic_store(&unwind_process.filtered, prctl(PR_GET_SECCOMP) > 0);
	if (atomic_load(&unwind_process.tables))
		return true;
	(void)pthread_once(&examined, examine_process);
	struct tables *none = NULL;
	struct tables *tables = sparse_map(sizeof(*tables));
	if (!tables)
		return false;
	// A forked child has none of the threads that held slots, and must announce modules anew.
	(void)madvise(tables, sizeof(*tables), MADV_WIPEONFORK);
	// Hashing soon touches all these pages, and the program's threads would take the faults.
	memset(tables, 0, offsetof(struct tables, memos));
	atomic_fetch_add(&unwind_process.epoch, 1);
	if (!atomic_compare_exchange_strong(&unwind_process.tables, &none, tables))
		(void)munmap(tables, sizeof(*tables));
	return true;
}

void unwind_forget(void)
{
	struct tables *tables = atomic_load(&unwind_process.tables);
	if (!tables)
		return;
	// The first step makes walks withdraw the rules that they add behind the purge. The second
	// voids the memos that they make from rules that it has yet to reach.
	atomic_fetch_add(&unwind_process.epoch, 1);
	brief_purge(tables, 0);
	atomic_fetch_add(&unwind_process.epoch, 1);
}

void unwind_observe_modules(bool (*announce)(const struct module_notice *module))
{
	atomic_store(&unwind_process.announce, announce);
	unwind_forget();
}
