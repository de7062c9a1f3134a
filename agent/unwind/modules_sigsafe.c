// The table of modules that walks have met.
#include "agent/unwind/modules.h"

#include "agent/unwind/cache.h"

#include <errno.h>

enum {
	PROBES = 8
};

struct unwind_process unwind_process;

uint64_t modules_stamp(void)
{
	static shared_word never_the_same;
	const struct unwind_process *process = &unwind_process;
	uint64_t stamp = atomic_load(&process->epoch);
	if (!process->load_counter_count)
		stamp = hash_mix(stamp, atomic_fetch_add(&never_the_same, 1) << 32);
	// Unlike a plain sum, this does not let one word's rise hide behind another's fall.
	for (size_t i = 0; i < process->load_counter_count; i++)
		stamp = stamp * UINT64_C(0x9e3779b97f4a7c15) + word_at(process->load_counters[i]);
	return stamp | UINT64_C(1) << 63;
}

static uint64_t stamp_for(bool permanent)
{
	return permanent ? atomic_load(&unwind_process.epoch) : modules_stamp();
}

bool modules_is_current(struct tables *tables, struct module_ref ref)
{
	struct module_slot *slot = &tables->modules[ref.slot];
	return shared_load(&slot->current) == stamp_for(atomic_load(&slot->permanent)) &&
	       version_held(&slot->version, ref.version);
}

// dlopen appends to the loader's list, so all before the loader's own entry came with the program.
static bool is_permanent(const struct link_map *map)
{
	for (const struct link_map *early = unwind_process.loader; early; early = early->l_prev)
		if (early == map)
			return true;
	return false;
}

static uint32_t choose_slot(struct tables *tables, uintptr_t start, uint64_t stamp)
{
	uint64_t hash = hash_mix(0, start);
	for (uint64_t probe = 0;; probe++) {
		uint64_t step = probe < PROBES ? probe : hash_mix(hash, stamp) % PROBES;
		uint32_t index = 1 + (hash % MODULE_SLOTS + step) % (MODULE_SLOTS - 1);
		uint64_t holder = shared_load(&tables->modules[index].start);
		if (holder == start || !holder || probe == PROBES)
			return index;
	}
}

static uint64_t identify(const struct module_notice *notice, const struct module *module)
{
	// Without a build ID, a rebuilt library cannot be told from the old one.
	uint64_t hash = notice->build_id_size || module->permanent ? 0 : module->stamp;
	hash = hash_mix(hash_mix(hash_mix(hash, notice->start), notice->end), module->frame_index);
	for (size_t i = 0; i < notice->build_id_size; i++)
		hash = hash_mix(hash, notice->build_id[i]);
	for (size_t i = 0; i < notice->path_size; i++)
		hash = hash_mix(hash, (uint8_t)notice->path[i]);
	return hash;
}

static bool occupy(struct tables *tables, const struct dl_find_object *object,
		   struct module *module)
{
	struct module_slot *slot = &tables->modules[module->ref.slot];
	uintptr_t start = (uintptr_t)object->dlfo_map_start, before = shared_load(&slot->start);
	if (before == start && shared_load(&slot->identity) == module->identity)
		return version_held(&slot->version, module->ref.version);
	if (!version_lock(&slot->version, module->ref.version))
		return false;
	shared_store(&slot->current, 0);
	shared_store(&slot->announced, 0);
	shared_store(&slot->start, start);
	shared_store(&slot->end, (uintptr_t)object->dlfo_map_end);
	shared_store(&slot->identity, module->identity);
	atomic_store(&slot->permanent, module->permanent);
	if (before)
		brief_purge(tables, module->ref.slot);
	version_unlock(&slot->version, module->ref.version);
	module->ref.version += 2;
	return true;
}

static bool announce(struct tables *tables, const struct module_notice *notice, bool permanent)
{
	// The listener now forgets those that were at these addresses. They may come back.
	for (size_t i = 1; i < MODULE_SLOTS && !permanent; i++) {
		struct module_slot *slot = &tables->modules[i];
		if (shared_load(&slot->start) < notice->end &&
		    shared_load(&slot->end) > notice->start)
			shared_store(&slot->announced, 0);
	}
	bool (*listener)(const struct module_notice *) = atomic_load(&unwind_process.announce);
	if (!listener)
		return true;
	int errno_before = errno;
	bool heard = listener(notice);
	errno = errno_before;
	return heard;
}

bool modules_confirm(struct workspace *workspace, uintptr_t pc)
{
	struct dl_find_object *object = &workspace->image.object;
	const void *map = object->dlfo_link_map, *start = object->dlfo_map_start;
	return _dl_find_object((void *)pc, object) == 0 && object->dlfo_link_map == map &&
	       object->dlfo_map_start == start;
}

bool modules_find(struct tables *tables, struct workspace *workspace, uintptr_t pc,
		  struct module *module)
{
	// Read first: what is seen below then holds for as long as they do not change.
	uint64_t epoch = stamp_for(true), stamp = stamp_for(false);
	struct dl_find_object *object = &workspace->image.object;
	if (_dl_find_object((void *)pc, object) != 0)
		return false;
	uintptr_t start = (uintptr_t)object->dlfo_map_start;
	module->permanent = is_permanent(object->dlfo_link_map);
	module->stamp = module->permanent ? epoch : stamp;
	if (module->permanent) {
		workspace->peeker.lasting_start = start;
		workspace->peeker.lasting_end = (uintptr_t)object->dlfo_map_end;
	}
	module->frame_index = (uintptr_t)object->dlfo_eh_frame;
	module->ref.slot = choose_slot(tables, start, stamp);
	struct module_slot *slot = &tables->modules[module->ref.slot];
	module->ref.version = atomic_load(&slot->version);
	module->identity = shared_load(&slot->identity);
	if (shared_load(&slot->start) == start && shared_load(&slot->current) == module->stamp &&
	    version_held(&slot->version, module->ref.version))
		return true;

	struct module_notice *notice = (struct module_notice *)workspace->notice;
	if (!image_describe(&workspace->peeker, &workspace->image, unwind_process.program_header,
			    notice) ||
	    !modules_confirm(workspace, pc))
		return false;
	module->identity = identify(notice, module);
	bool placed = occupy(tables, object, module);
	bool announced = (placed && shared_load(&slot->announced) == epoch) ||
			 announce(tables, notice, module->permanent);
	if (placed && announced) {
		shared_store(&slot->announced, epoch);
		shared_store(&slot->current, module->stamp);
	} else {
		module->ref.slot = 0;
	}
	return true;
}
