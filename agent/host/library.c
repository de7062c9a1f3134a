// Copies, checks, loads and unloads profilers' libraries.
#include "agent/host/library.h"

#include "agent/guest/loader_gate.h"
#include "agent/guest/scratch.h"
#include "common/scope.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#define ENTRY_NAME "profattach_profiler_entry"
enum {
	LIBRARY_MAX = 512 << 20,
	MEMFD_NAME_MAX = 249
};

extern const ElfW(Ehdr) __ehdr_start; // The agent's own.

static bool contents_copy(int from, int to, off_t size)
{
	for (off_t done = 0; done < size;)
		if (sendfile(to, from, &done, (size_t)(size - done)) <= 0)
			return false;
	return true;
}

// The loader takes a library of a known name for the one that it has, and descriptor numbers come
// round again. So each path spells a serial number, in steps that lead nowhere.
static void memory_path(struct library_copy *copy)
{
	static unsigned serial;
	char thread[48] = "";
	if (readlink("/proc/thread-self", thread, sizeof(thread) - 1) <= 0)
		return;
	char *at = copy->path + sprintf(copy->path, "/proc/%s/fd/", thread);
	for (unsigned bits = ++serial; bits; bits >>= 1)
		at = stpcpy(at, bits & 1 ? "./" : ".//");
	(void)sprintf(at, "%d", copy->fd);
}

static void disk_copy(struct library_copy *copy, off_t size)
{
	const char *folder;
	for (size_t i = 0; !copy->on_disk && (folder = scratch_folder(i)); i++) {
		(void)snprintf(copy->path, sizeof(copy->path), "%s/profattach-%016" PRIx64 ".so",
			       folder, scratch_random());
		SCOPED_FD int fd = open(copy->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
		struct statvfs system;
		copy->on_disk = fd >= 0 && fstatvfs(fd, &system) == 0 &&
				!(system.f_flag & ST_NOEXEC) && contents_copy(copy->fd, fd, size);
		if (fd >= 0 && !copy->on_disk)
			(void)unlink(copy->path);
	}
	if (!copy->on_disk)
		copy->path[0] = '\0';
}

// The loader faults on a file that is cut short, and calls one for another CPU "not found".
static bool image_check(const char *image, size_t size, const char *path, struct outcome *outcome)
{
	const ElfW(Ehdr) *header = (const void *)image;
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return refuse(outcome, HR_BAD_FORMAT, "%s is not a shared library", path);
	if (header->e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
	    header->e_machine != __ehdr_start.e_machine)
		return refuse(outcome, HR_BAD_FORMAT,
			      "%s was built for another architecture (%d-bit, ELF machine %d)",
			      path, header->e_ident[EI_CLASS] * 32, header->e_machine);
	bool whole = header->e_phoff <= size &&
		     header->e_phnum <= (size - header->e_phoff) / sizeof(ElfW(Phdr));
	for (size_t i = 0; whole && i < header->e_phnum; i++) {
		ElfW(Phdr) segment;
		memcpy(&segment, image + header->e_phoff + i * sizeof(segment), sizeof(segment));
		whole = segment.p_offset <= size && segment.p_filesz <= size - segment.p_offset;
	}
	if (!whole)
		return refuse(outcome, HR_BAD_FORMAT, "%s is cut short", path);
	// Loading would run the constructors of some unrelated library.
	if (!memmem(image, size, ENTRY_NAME, sizeof(ENTRY_NAME)))
		return refuse(outcome, HR_NOT_ATTACHABLE,
			      "%s is not a profiler: it has no PROFATTACH_PROFILER", path);
	return true;
}

static bool copy_check(int fd, size_t size, const char *path, struct outcome *outcome)
{
	if (size < sizeof(ElfW(Ehdr)))
		return refuse(outcome, HR_BAD_FORMAT, "%s is not a shared library", path);
	void *image = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	if (image == MAP_FAILED)
		return refuse(outcome, HR_NO_RESOURCES, "cannot map %s: %m", path);
	bool sound = image_check(image, size, path, outcome);
	(void)munmap(image, size);
	return sound;
}

bool library_copy_make(const char *path, int source_fd, struct library_copy *copy,
		       struct outcome *outcome)
{
	*copy = (struct library_copy){ .fd = -1 };
	SCOPED_FD int opened =
		source_fd < 0 ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
	int source = source_fd < 0 ? opened : source_fd;
	struct stat file, visible;
	if (source < 0 || fstat(source, &file) < 0)
		return refuse(outcome, HR_FILE_NOT_FOUND, "cannot open %s: %m", path);
	if (!S_ISREG(file.st_mode))
		return refuse(outcome, HR_BAD_FORMAT, "%s is not a shared library", path);
	if (file.st_size > LIBRARY_MAX)
		return refuse(outcome, HR_BAD_FORMAT, "%s is over the limit of %d MiB", path,
			      LIBRARY_MAX >> 20);
	copy->original_usable = strchr(path, '/') && stat(path, &visible) == 0 &&
				visible.st_dev == file.st_dev && visible.st_ino == file.st_ino;

	size_t length = strlen(path);
	copy->fd = memfd_create(path + (length > MEMFD_NAME_MAX ? length - MEMFD_NAME_MAX : 0),
				MFD_CLOEXEC);
	if (copy->fd < 0 || !contents_copy(source, copy->fd, file.st_size))
		return refuse(outcome, HR_NO_RESOURCES, "cannot copy %s: %m", path);
	if (!copy_check(copy->fd, (size_t)file.st_size, path, outcome))
		return false;
	memory_path(copy);
	if (!copy->path[0])
		disk_copy(copy, file.st_size);
	return true;
}

void library_copy_release(struct library_copy *copy)
{
	fd_release(&copy->fd);
	if (copy->on_disk)
		(void)unlink(copy->path);
	copy->on_disk = false;
}

static void *open_as(const char *name, const char *path, struct outcome *outcome)
{
	void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
	const char *reason = handle ? NULL : dlerror();
	if (reason && strncmp(reason, name, strlen(name)) == 0 && reason[strlen(name)] == ':')
		reason += strlen(name) + strlen(": ");
	if (reason)
		(void)refuse(outcome, HR_LOAD_FAILED, "cannot load %s: %s", path, reason);
	return handle;
}

void *library_load(const struct library_copy *copy, const char *path,
		   const struct profattach_profiler **entry_out, struct outcome *outcome)
{
	(void)refuse(outcome, HR_LOAD_FAILED,
		     "cannot load %s: the process has no /proc and no folder to copy it to", path);
	loader_gate_enter();
	void *handle = copy->path[0] ? open_as(copy->path, path, outcome) : NULL;
	// Only in its own place does it find dependencies through $ORIGIN.
	if (!handle && copy->original_usable)
		handle = open_as(path, path, outcome);
	*entry_out = handle ? dlsym(handle, ENTRY_NAME) : NULL;
	if (handle && !*entry_out) {
		(void)refuse(outcome, HR_NOT_ATTACHABLE, "%s is not a profiler: %s", path,
			     "it does not export " ENTRY_NAME);
		library_unload(handle);
		handle = NULL;
	}
	loader_gate_leave();
	return handle;
}

void library_unload(void *handle)
{
	loader_gate_enter();
	(void)dlclose(handle);
	loader_gate_leave();
}
