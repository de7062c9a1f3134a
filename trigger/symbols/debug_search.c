// Looks where gdb does. libdwfl's search knows only our own root, and would open a FIFO or a device
// that a target named.
#include "trigger/symbols/debug_search.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <zlib.h>

struct search {
	const struct debug_places *places;
	const char *build_id; // When "", `crc` decides.
	uint32_t crc;
	struct elf_file *found;
};

static uint32_t file_crc(const struct elf_file *file)
{
	uint8_t chunk[1 << 15];
	uLong crc = 0;
	ssize_t size;
	for (off_t at = 0; at < file->status.st_size; at += size) {
		size = pread(file->fd, chunk, sizeof(chunk), at);
		if (size <= 0)
			break;
		crc = crc32(crc, chunk, (uInt)size);
	}
	return (uint32_t)crc;
}

static bool file_try(const struct search *search, int path_fd)
{
	struct elf_file *file = search->found;
	if (!elf_file_open(path_fd, file))
		return false;
	if ((debug_file_has(file, DEBUG_WORTH_DWARF) ||
	     debug_file_has(file, DEBUG_WORTH_SYMBOLS)) &&
	    (*search->build_id ? strcmp(file->build_id, search->build_id) == 0
			       : file_crc(file) == search->crc))
		return true;
	elf_file_close(file);
	return false;
}

__attribute__((format(printf, 2, 3))) static bool path_try(const struct search *search,
							   const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	va_start(arguments, format);
	(void)vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	int root_fd = search->places->root_fd;
	return (root_fd >= 0 && file_try(search, path_locate(root_fd, path))) ||
	       file_try(search, path_locate(AT_FDCWD, path));
}

static bool build_id_try(const struct search *search)
{
	const char *id = search->build_id;
	const struct debug_dirs *dirs = search->places->dirs;
	if (!*id)
		return false;
	if (dirs)
		return debug_dirs_open(dirs, id, DEBUG_WORTH_DWARF, search->found) ||
		       debug_dirs_open(dirs, id, DEBUG_WORTH_SYMBOLS, search->found);
	return path_try(search, "/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
}

static bool link_try(const struct search *search, const char *link)
{
	const char *path = search->places->path, *slash = strrchr(path, '/');
	if (link[0] == '/')
		return path_try(search, "%s", link);
	if (!slash)
		return false;
	int folder = (int)(slash - path);
	return path_try(search, "%.*s/%s", folder, path, link) ||
	       path_try(search, "%.*s/.debug/%s", folder, path, link) ||
	       path_try(search, "/usr/lib/debug%.*s/%s", folder, path, link);
}

// Given a build id and no names, libdwfl goes on to ask debuginfod.
static bool server_try(const struct search *search)
{
	static const Dwfl_Callbacks callbacks = { 0 };
	const char *servers = secure_getenv("DEBUGINFOD_URLS");
	Dwfl *session = servers && *servers && *search->build_id ? dwfl_begin(&callbacks) : NULL;
	if (!session)
		return false;
	uint8_t id[BUILD_ID_MAX];
	size_t size = 0;
	for (const char *digit = search->build_id; digit[0] && digit[1]; digit += 2)
		id[size++] = (uint8_t)strtoul((char[]){ digit[0], digit[1], '\0' }, NULL, 16);

	Dwfl_Module *module = dwfl_report_module(session, "", 0, 1);
	SCOPED_FREE char *path = NULL;
	int fd = dwfl_module_report_build_id(module, id, size, 0) < 0
			 ? -1
			 : dwfl_standard_find_debuginfo(module, NULL, "", 0, NULL, NULL, 0, &path);
	dwfl_end(session);
	return file_try(search, fd);
}

static bool places_try(const struct search *search, const char *link)
{
	return build_id_try(search) ||
	       (!search->places->dirs && ((link && link_try(search, link)) || server_try(search)));
}

bool debug_search_module(const struct debug_places *places, const char *build_id,
			 const struct elf_file *file, struct elf_file *debug_out)
{
	struct search search = { places, build_id, .found = debug_out };
	const char *link = file->elf ? dwelf_elf_gnu_debuglink(file->elf, &search.crc) : NULL;
	return places_try(&search, link);
}

bool debug_search_shared(const struct debug_places *places, Dwarf *dwarf,
			 struct elf_file *shared_out)
{
	const char *link;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &id);
	char build_id[BUILD_ID_TEXT_SIZE];
	build_id_text(id, size > 0 ? (size_t)size : 0, build_id);
	struct search search = { places, build_id, .found = shared_out };
	// Fedora's links are relative to a debug file somewhere below /usr/lib/debug.
	const char *tail = *build_id ? strstr(link, "/.dwz/") : NULL;
	return *build_id &&
	       ((tail && !places->dirs && path_try(&search, "/usr/lib/debug%s", tail)) ||
		places_try(&search, link));
}
