// Tries each way to a mapped file, and checks what it finds: a path proves nothing.
#include "trigger/symbols/locate.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

enum {
	LINK_SIZE = 64
};

struct wanted {
	const struct process *process;
	const struct mapping *mapping;
	const char *build_id;
	struct elf_file *file;
};

static bool build_id_try(int path_fd, const char *build_id, struct elf_file *file_out)
{
	if (elf_file_open(path_fd, file_out) && strcmp(file_out->build_id, build_id) != 0)
		elf_file_close(file_out);
	return file_out->elf;
}

// On btrfs and overlayfs, stat gives another device than the maps do. An overlay may even keep the
// inode of a file whose contents were replaced, which is why a build id comes first.
static bool path_try(const struct wanted *wanted, int path_fd, bool inode_needed)
{
	SCOPED_FD int fd = path_fd;
	const struct mapping *mapping = wanted->mapping;
	struct stat status;
	if (fstat(fd, &status) < 0 ||
	    ((inode_needed || !*wanted->build_id) && status.st_ino != mapping->inode))
		return false;
	if (*wanted->build_id)
		return build_id_try(fd_take(&fd), wanted->build_id, wanted->file);
	return (status.st_dev == mapping->device || !mapping->deleted || !status.st_nlink) &&
	       elf_file_open(fd_take(&fd), wanted->file);
}

static bool link_try(const struct wanted *wanted, int folder_fd, const char *link)
{
	return path_try(wanted, openat(folder_fd, link, O_PATH | O_CLOEXEC), true);
}

// A memfd, or a file that was unlinked after loading, is often still open.
static bool descriptors_try(const struct wanted *wanted)
{
	SCOPED_FD int fd =
		openat(wanted->process->live_fd, "fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	SCOPED_DIR DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder)
		return false;
	(void)fd_take(&fd);
	const char *path = wanted->mapping->path;
	for (struct dirent *entry; (entry = readdir(folder));) {
		// The name comes first, as stat on another file could wait for a dead server.
		char target[PATH_MAX];
		ssize_t size = readlinkat(dirfd(folder), entry->d_name, target, sizeof(target));
		if (size >= (ssize_t)strlen(path) && memcmp(target, path, strlen(path)) == 0 &&
		    link_try(wanted, dirfd(folder), entry->d_name))
			return true;
	}
	return false;
}

static void link_name(const struct mapping *mapping, char link_out[LINK_SIZE])
{
	(void)snprintf(link_out, LINK_SIZE, "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		       mapping->end);
}

bool locate_is_still_mapped(const struct process *process, const struct mapping *mapping)
{
	char link[LINK_SIZE], path[PATH_MAX];
	link_name(mapping, link);
	ssize_t size = readlinkat(process->live_fd, link, path, sizeof(path));
	return size == (ssize_t)strlen(mapping->path) &&
	       memcmp(path, mapping->path, (size_t)size) == 0;
}

bool locate_mapped(const struct process *process, const struct mapping *mapping,
		   const char *build_id, struct elf_file *file_out)
{
	struct wanted wanted = { process, mapping, build_id, file_out };
	char link[LINK_SIZE];
	link_name(mapping, link);
	// The maps give the path from our own root when the process is in a chroot below it.
	return link_try(&wanted, process->live_fd, link) ||
	       link_try(&wanted, process->live_fd, "exe") ||
	       path_try(&wanted, process_open_path(process, mapping->path, O_PATH), false) ||
	       path_try(&wanted, path_locate(AT_FDCWD, mapping->path), false) ||
	       (mapping->deleted && descriptors_try(&wanted));
}

bool locate_loaded(const struct process *process, int root_fd, const char *path,
		   const char *build_id, struct elf_file *file_out)
{
	if (path[0] == '/')
		return build_id_try(path_locate(root_fd < 0 ? AT_FDCWD : root_fd, path), build_id,
				    file_out);
	SCOPED_FD int folder = openat(process->live_fd, "cwd", O_PATH | O_DIRECTORY | O_CLOEXEC);
	return folder >= 0 && build_id_try(path_locate(folder, path), build_id, file_out);
}
