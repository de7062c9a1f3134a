// Learns of mappings from /proc/PID/maps, which tells of now, and from the agent's notices, which
// tell of the moment of a stack: the library may be long gone when its notice is read.
#include "trigger/symbols/layout.h"

#include "common/clock.h"
#include "common/stack.h"
#include "trigger/symbols/locate.h"
#include "trigger/symbols/notes.h"

#include <limits.h>

enum {
	// Reading the maps holds the process's memory lock, so it gets a small share of the time.
	READ_PAUSE_FACTOR = 50,
	READ_PAUSE_MIN_NS = 5 * NS_PER_MS,
	// Generated code is added in pieces, so that growth does not replace what has names.
	JIT_PIECE = 1 << 20,
};

uint32_t layout_find(const struct layout *layout, uint64_t address)
{
	const struct span *span = spans_find(&layout->regions, 0, address);
	return span ? (uint32_t)span->value : 0;
}

static void region_add(struct layout *layout, struct region region, const char *path)
{
	struct layout_shared *shared = layout->shared;
	uint32_t number = region.start < region.end ? regions_number(&shared->regions, region) : 0;
	if (!number)
		return;
	spans_add(&layout->regions, 0, (struct span){ region.start, region.end, number });
	regions_note(&shared->regions, number, path, &shared->notes);
}

void layout_add_jit(struct layout *layout, uint64_t start, uint64_t end)
{
	// With this offset, an unnamed frame shows its address.
	region_add(layout, (struct region){ start, end, start, .serial = ++layout->shared->serial },
		   JIT_PATH);
}

static bool is_anonymous(const struct mapping *mapping)
{
	return !*mapping->path || strncmp(mapping->path, "[anon", strlen("[anon")) == 0;
}

static void mapping_add(struct layout *layout, const struct mapping *mapping)
{
	if (is_anonymous(mapping)) {
		layout_add_jit(layout, mapping->start, mapping->end);
		return;
	}
	struct region region = { mapping->start, mapping->end, mapping->offset,
				 mapped_files_of(&layout->shared->files, &layout->view, mapping) };
	region.serial = region.file ? 0 : ++layout->shared->serial;
	region_add(layout, region, mapping->path);
}

bool layout_refresh(struct layout *layout, bool forced)
{
	uint64_t start_ns = clock_now_ns();
	if (!forced && start_ns < layout->next_read_ns)
		return false;
	// A process that has ended has no maps, and then the last ones are the best there are.
	uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	struct maps maps = { 0 };
	if (maps_read(layout->view.process, &maps) && maps.mappings.size) {
		maps_release(&layout->view.maps);
		layout->view.maps = maps;
	} else {
		maps_release(&maps);
	}
	cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	layout->next_read_ns = start_ns + READ_PAUSE_MIN_NS + READ_PAUSE_FACTOR * cpu_ns;
	return true;
}

void layout_begin(struct layout *layout, struct layout_shared *shared,
		  const struct process *process)
{
	*layout = (struct layout){
		shared, { process, .root_fd = mapped_files_root(&shared->files, process) }
	};
	region_add(layout, (struct region){ STACK_MARK_FIRST, STACK_MARK_END }, MARKS_PATH);
	(void)layout_refresh(layout, true);
	FOR_EACH (const struct mapping, mapping, &layout->view.maps.mappings)
		if (mapping->executable && strcmp(mapping->path, "[vsyscall]") != 0)
			mapping_add(layout, mapping);
}

void layout_release(struct layout *layout)
{
	maps_release(&layout->view.maps);
	spans_release(&layout->regions);
}

void layout_discover(struct layout *layout, uint64_t address)
{
	const struct mapping *mapping = maps_at(&layout->view.maps, address);
	if (!mapping || layout_find(layout, address))
		return;
	if (!is_anonymous(mapping)) {
		mapping_add(layout, mapping);
		return;
	}
	uint64_t start = address & -(uint64_t)JIT_PIECE, end = start + JIT_PIECE;
	layout_add_jit(layout, start > mapping->start ? start : mapping->start,
		       end < mapping->end ? end : mapping->end);
}

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

// An empty one when there is none.
static struct region region_at(const struct layout *layout, uint64_t address)
{
	uint32_t number = layout_find(layout, address);
	return number ? regions_get(&layout->shared->regions, number) : (struct region){ 0 };
}

// The first code of a file within the notice's range, as of the last reading of the maps.
static const struct mapping *noticed_code(const struct layout *layout,
					  const struct module_notice *notice)
{
	const struct bytes *all = &layout->view.maps.mappings;
	const struct mapping *first = maps_at(&layout->view.maps, notice->start);
	size_t count = BYTES_COUNT(struct mapping, all);
	for (size_t i = first ? (size_t)(first - BYTES_ITEMS(struct mapping, all)) : 0; i < count;
	     i++) {
		const struct mapping *mapping = &BYTES_ITEMS(struct mapping, all)[i];
		if (mapping->start >= notice->end)
			break;
		if (mapping->executable && !is_anonymous(mapping) && mapping->end > notice->start)
			return mapping;
	}
	return NULL;
}

// The file that is mapped where the notice says, if it is still the one that the notice means.
static struct mapped_file *noticed_and_mapped(struct layout *layout,
					      const struct module_notice *notice, const char *path,
					      const char *build_id)
{
	// Reading the maps for each library would take time in the square of their number. With no
	// build id a file is known by its inode, which only the maps give.
	const struct mapping *mapping = noticed_code(layout, notice);
	if (!mapping || !*build_id || !locate_is_still_mapped(layout->view.process, mapping)) {
		(void)layout_refresh(layout, true);
		mapping = noticed_code(layout, notice);
	}
	if (!mapping)
		return NULL;
	bool ended = process_has_ended(layout->view.process);
	struct mapped_file *file =
		ended ? region_at(layout, mapping->start).file
		      : mapped_files_of(&layout->shared->files, &layout->view, mapping);
	if (!file)
		return NULL;
	// An ended process's maps are old, and other notices may have put another file there since.
	const char *found = last_part(ended ? file->path : mapping->path);
	// With no build id, the name decides. "libz.so.1" leads to "libz.so.1.2.13".
	const char *name = last_part(path);
	bool is_named = strncmp(found, name, strlen(name)) == 0 ||
			strncmp(path, "/proc/", strlen("/proc/")) == 0;
	return !strcmp(file->build_id, build_id) && (*build_id || is_named) ? file : NULL;
}

static bool region_is_present(const struct layout *layout, struct region region, uint64_t address)
{
	struct region present = region_at(layout, address);
	return present.file && region_bias(present) == region_bias(region) &&
	       (present.file == region.file ||
		(*present.file->build_id &&
		 !strcmp(present.file->build_id, region.file->build_id)));
}

static void region_ensure(struct layout *layout, struct region region)
{
	if (!region_is_present(layout, region, region.start) ||
	    !region_is_present(layout, region, region.end - 1))
		region_add(layout, region, "");
}

void layout_notice(struct layout *layout, const void *data, size_t size)
{
	struct module_notice notice;
	if (size < sizeof(notice))
		return;
	memcpy(&notice, data, sizeof(notice));
	if (notice.path_size > size - sizeof(notice) || notice.path_size >= PATH_MAX ||
	    notice.build_id_size > MODULE_BUILD_ID_MAX || notice.start < STACK_MARK_END ||
	    notice.end <= notice.start)
		return;
	char path[PATH_MAX], build_id[BUILD_ID_TEXT_SIZE];
	memcpy(path, (const char *)data + sizeof(notice), notice.path_size);
	path[notice.path_size] = '\0';
	build_id_text(notice.build_id, notice.build_id_size, build_id);

	struct mapped_files *files = &layout->shared->files;
	struct mapped_file *file = *build_id ? mapped_files_known(files, build_id) : NULL;
	if (!file)
		file = noticed_and_mapped(layout, &notice, path, build_id);
	if (!file)
		file = mapped_files_loaded(files, &layout->view,
					   *path ? path : layout->view.process->name, build_id);
	if (!file)
		return;
	if (!file->loads.size)
		region_ensure(layout, (struct region){ notice.start, notice.end,
						       notice.start - notice.bias, file });
	FOR_EACH (const GElf_Phdr, load, &file->loads)
		if (load->p_flags & PF_X)
			region_ensure(layout, region_of_segment(file, load, notice.bias));
}
