// Knows a file by its build id, or else by its inode and time: ext4 reuses an inode at once.
#include "trigger/symbols/mapped_files.h"

#include "trigger/symbols/locate.h"
#include "trigger/symbols/memory_image.h"

#include <fcntl.h>
#include <sys/resource.h>

enum {
	ROOTS_MAX = 64,
	// The rest of the descriptor limit is left for processes and their buffers.
	DESCRIPTOR_SHARE = 8,
};

// Zeroes stand for what does not matter.
struct identity {
	uint64_t device, inode, size, modified_s, modified_ns;
	char build_id[BUILD_ID_TEXT_SIZE + 7];
};

struct root {
	uint64_t device, inode, mounts;
	int fd;
};

void mapped_files_release(struct mapped_files *files)
{
	FOR_EACH (struct mapped_file *, file, &files->all) {
		module_destroy((*file)->module);
		bytes_release(&(*file)->loads);
		free(*file);
	}
	FOR_EACH (struct root, root, &files->roots)
		fd_release(&root->fd);
	intern_release(&files->keys);
	bytes_release(&files->by_key);
	bytes_release(&files->all);
	bytes_release(&files->roots);
}

static struct root root_describe(int folder_fd, const char *root, const char *mounts)
{
	struct stat status = { 0 }, namespace = { 0 };
	(void)fstatat(folder_fd, root, &status, 0);
	(void)fstatat(folder_fd, mounts, &namespace, 0);
	return (struct root){ status.st_dev, status.st_ino, namespace.st_ino, -1 };
}

int mapped_files_root(struct mapped_files *files, const struct process *process)
{
	if (!files->roots.size) {
		struct root own = root_describe(AT_FDCWD, "/", "/proc/self/ns/mnt");
		bytes_append(&files->roots, &own, sizeof(own));
	}
	struct root root = root_describe(process->live_fd, "root", "ns/mnt");
	FOR_EACH (struct root, known, &files->roots)
		if (memcmp(known, &root, offsetof(struct root, fd)) == 0)
			return known->fd;
	if (BYTES_COUNT(struct root, &files->roots) > ROOTS_MAX ||
	    !bytes_reserve(&files->roots, sizeof(root)))
		return -1;
	root.fd = process_open_path(process, "/", O_PATH);
	bytes_append(&files->roots, &root, sizeof(root));
	return root.fd;
}

static struct identity identity_make(const char *build_id, uint64_t device, uint64_t inode)
{
	struct identity identity = { device, inode };
	memcpy(identity.build_id, build_id, strlen(build_id));
	return identity;
}

static struct identity identity_of(const struct elf_file *file)
{
	struct identity identity = identity_make("", file->status.st_dev, file->status.st_ino);
	identity.size = (uint64_t)file->status.st_size;
	identity.modified_s = (uint64_t)file->status.st_mtim.tv_sec;
	identity.modified_ns = (uint64_t)file->status.st_mtim.tv_nsec;
	return identity;
}

static struct mapped_file *file_find(const struct mapped_files *files, struct identity identity)
{
	uint32_t number = intern_find(&files->keys, &identity, sizeof(identity));
	return number == INTERN_NONE ? NULL
				     : BYTES_ITEMS(struct mapped_file *, &files->by_key)[number];
}

static struct mapped_file *file_remember(struct mapped_files *files, struct identity identity,
					 struct mapped_file *file)
{
	if (file && bytes_reserve(&files->by_key, sizeof(file)) &&
	    intern_add(&files->keys, &identity, sizeof(identity)) ==
		    BYTES_COUNT(struct mapped_file *, &files->by_key))
		BYTES_APPEND(&files->by_key, struct mapped_file *, file);
	return file;
}

struct mapped_file *mapped_files_known(const struct mapped_files *files, const char *build_id)
{
	return file_find(files, identity_make(build_id, 0, 0));
}

size_t mapped_files_budget(void)
{
	struct rlimit limit = { 0 };
	(void)getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur / DESCRIPTOR_SHARE;
}

static void module_make(struct mapped_file *file, const struct view *view, struct elf_file *elf,
			uint64_t bias)
{
	struct debug_places places = { .root_fd = view->root_fd, .path = file->path };
	file->module = module_create(elf, bias, file->build_id, &places);
}

// `copied_from` is where a copy of memory starts, and otherwise 0.
static struct mapped_file *file_add(struct mapped_files *files, const struct view *view,
				    const char *path, const char *build_id, struct elf_file *elf,
				    uint64_t copied_from)
{
	struct mapped_file *file = bytes_reserve(&files->all, sizeof(file))
					   ? calloc(1, sizeof(*file) + strlen(path) + 1)
					   : NULL;
	if (!file)
		return NULL;
	BYTES_APPEND(&files->all, struct mapped_file *, file);
	memcpy(file->path, path, strlen(path) + 1);
	(void)snprintf(file->build_id, sizeof(file->build_id), "%s",
		       elf->elf ? elf->build_id : build_id);
	elf_file_segments(elf, PT_LOAD, &file->loads);
	if (*file->build_id && file->loads.size)
		(void)file_remember(files, identity_make(file->build_id, 0, 0), file);

	if (elf->elf && !copied_from && files->waiting >= mapped_files_budget())
		return file;
	file->is_waiting = elf->elf;
	files->waiting += file->is_waiting;
	const GElf_Phdr *first = BYTES_ITEMS(GElf_Phdr, &file->loads);
	module_make(file, view, elf,
		    copied_from && first ? copied_from - (first->p_vaddr - first->p_offset) : 0);
	return file;
}

static struct mapped_file *opened_add(struct mapped_files *files, const struct view *view,
				      const char *path, struct elf_file *elf)
{
	struct identity identity = identity_of(elf);
	struct mapped_file *file = file_find(files, identity);
	return file ? file
		    : file_remember(files, identity, file_add(files, view, path, "", elf, 0));
}

struct mapped_file *mapped_files_of(struct mapped_files *files, const struct view *view,
				    const struct mapping *mapping)
{
	char build_id[BUILD_ID_TEXT_SIZE] = "";
	const struct mapping *first = mapping;
	bool is_vdso = strcmp(mapping->path, "[vdso]") == 0;
	if (!is_vdso) {
		first = mapping->inode ? memory_image_first(&view->maps, mapping) : NULL;
		if (!first || !memory_image_build_id(view->process, first, build_id))
			return NULL;
	}
	struct identity identity = identity_make(build_id, mapping->device, mapping->inode);
	struct mapped_file *file = file_find(files, identity);
	if (file && (*build_id || is_vdso))
		return file;

	SCOPED_ELF_FILE struct elf_file elf = ELF_FILE_NONE;
	if (!is_vdso && locate_mapped(view->process, mapping, build_id, &elf)) {
		file = opened_add(files, view, mapping->path, &elf);
		return *build_id ? file_remember(files, identity, file) : file;
	}
	if (file || !(is_vdso ? memory_image_vdso(&elf)
			      : memory_image_copy(view->process, &view->maps, first, &elf)))
		return file;
	return file_remember(files, identity,
			     file_add(files, view, mapping->path, "", &elf, first->start));
}

struct mapped_file *mapped_files_loaded(struct mapped_files *files, const struct view *view,
					const char *path, const char *build_id)
{
	SCOPED_ELF_FILE struct elf_file elf = ELF_FILE_NONE;
	if (locate_loaded(view->process, view->root_fd, path, build_id, &elf))
		return opened_add(files, view, path, &elf);
	// The build id may yet lead to a debug file, now or when the trace is read.
	struct identity identity = identity_make(build_id, 0, UINT64_MAX);
	struct mapped_file *file = *build_id ? file_find(files, identity) : NULL;
	return file ? file
		    : file_remember(files, identity,
				    file_add(files, view, path, build_id, &elf, 0));
}

struct module *mapped_files_use(struct mapped_files *files, const struct view *view,
				struct mapped_file *file, uint64_t address)
{
	files->waiting -= file->is_waiting;
	file->is_waiting = false;
	file->is_used = true;
	if (file->module)
		return file->module;
	SCOPED_ELF_FILE struct elf_file elf = ELF_FILE_NONE;
	const struct mapping *mapping = maps_at(&view->maps, address);
	if (!mapping || strcmp(mapping->path, file->path) != 0 ||
	    !locate_mapped(view->process, mapping, file->build_id, &elf))
		(void)locate_loaded(view->process, view->root_fd, file->path, file->build_id, &elf);
	module_make(file, view, &elf, 0);
	return file->module;
}
