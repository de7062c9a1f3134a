// Opens ELF files through libelf.
#include "trigger/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

enum {
	// Reading a section copies it, but a mapping raises SIGBUS if the file is then truncated.
	// So only files whose copies would burden the machine are mapped.
	MAPPED_FROM_SIZE = 256 << 20,
};

int path_locate(int root_fd, const char *path)
{
	if (root_fd == AT_FDCWD)
		return open(path, O_PATH | O_CLOEXEC);
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	return (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
}

int regular_file_open(int path_fd, struct stat *status_out)
{
	SCOPED_FD int located = path_fd;
	// The files of /proc that block when read all claim to be empty.
	if (located < 0 || fstat(located, status_out) < 0 || !S_ISREG(status_out->st_mode) ||
	    !status_out->st_size)
		return -1;
	char path[48];
	(void)snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", located);
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

void build_id_text(const void *id, size_t size, char text_out[BUILD_ID_TEXT_SIZE])
{
	text_out[0] = '\0';
	for (size_t i = 0; i < size && size <= BUILD_ID_MAX; i++)
		(void)snprintf(text_out + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
}

void build_id_read(Elf *elf, char text_out[BUILD_ID_TEXT_SIZE])
{
	const void *id = NULL;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
	build_id_text(id, size > 0 ? (size_t)size : 0, text_out);
}

bool elf_file_open(int path_fd, struct elf_file *file_out)
{
	struct elf_file file = ELF_FILE_NONE;
	file.fd = regular_file_open(path_fd, &file.status);
	if (file.fd < 0)
		return false;
	(void)elf_version(EV_CURRENT);
	bool large = file.status.st_size >= MAPPED_FROM_SIZE;
	file.elf = elf_begin(file.fd, large ? ELF_C_READ_MMAP : ELF_C_READ, NULL);
	if (elf_kind(file.elf) != ELF_K_ELF) {
		elf_file_close(&file);
		return false;
	}
	build_id_read(file.elf, file.build_id);
	*file_out = file;
	return true;
}

void elf_file_close(struct elf_file *file)
{
	(void)elf_end(file->elf);
	file->elf = NULL;
	fd_release(&file->fd);
}

void elf_file_finish_reading(struct elf_file *file)
{
	if (file->elf)
		(void)elf_cntl(file->elf, ELF_C_FDDONE);
	fd_release(&file->fd);
}

bool elf_file_changed(const struct elf_file *file)
{
	struct stat now;
	if (fstat(file->fd, &now) < 0)
		return false;
	if (now.st_size != file->status.st_size)
		return true;
	// `touch` changes the time alone, so the build id has the last word.
	if (memcmp(&now.st_mtim, &file->status.st_mtim, sizeof(now.st_mtim)) == 0)
		return false;
	SCOPED_ELF_FILE struct elf_file again = ELF_FILE_NONE;
	return !elf_file_open(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), &again) || !*again.build_id ||
	       strcmp(again.build_id, file->build_id) != 0;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header_out)
{
	size_t names;
	if (!file->elf || elf_getshdrstrndx(file->elf, &names) < 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, header_out) || header_out->sh_type == SHT_NOBITS)
			continue;
		const char *found = elf_strptr(file->elf, names, header_out->sh_name);
		if (found && strcmp(found, name) == 0)
			return section;
	}
	return NULL;
}

void elf_file_segments(const struct elf_file *file, uint32_t type, struct bytes *segments)
{
	size_t count = 0;
	(void)elf_getphdrnum(file->elf, &count);
	GElf_Phdr segment;
	for (size_t i = 0; i < count && gelf_getphdr(file->elf, (int)i, &segment); i++)
		if (segment.p_type == type)
			bytes_append(segments, &segment, sizeof(segment));
}
