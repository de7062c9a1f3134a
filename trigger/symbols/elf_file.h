// An open ELF file, and safe ways to open one that a stranger has named.
#pragma once

#include "trigger/base/bytes.h"

#include <gelf.h>
#include <sys/stat.h>

enum {
	BUILD_ID_MAX = 64,
	BUILD_ID_TEXT_SIZE = 2 * BUILD_ID_MAX + 1,
};

struct elf_file {
	int fd;
	Elf *elf; // NULL when closed.
	struct stat status;
	char build_id[BUILD_ID_TEXT_SIZE]; // Hexadecimal; "" when it has none.
};

#define ELF_FILE_NONE ((struct elf_file){ .fd = -1 })
#define SCOPED_ELF_FILE SCOPED(elf_file_close)

// An O_PATH descriptor, which opens nothing, for `path` below the root folder `root_fd`, or below
// our own for AT_FDCWD.
int path_locate(int root_fd, const char *path);

// Opens for reading what an O_PATH descriptor names, if that is a regular file with something in
// it, and closes `path_fd`, which may be -1. Opening a FIFO blocks, and opening a device can act.
int regular_file_open(int path_fd, struct stat *status_out);

// Takes over `path_fd` as regular_file_open does.
bool elf_file_open(int path_fd, struct elf_file *file_out);
void elf_file_close(struct elf_file *file);

// Gives back the descriptor. What has been read stays valid, and nothing more can be read.
void elf_file_finish_reading(struct elf_file *file);

// True when the file has been written to since it was opened.
bool elf_file_changed(const struct elf_file *file);

// The section of that name if it has contents in this file, or NULL.
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header_out);

// Appends each GElf_Phdr of that type.
void elf_file_segments(const struct elf_file *file, uint32_t type, struct bytes *segments);

// Gives "" for an id longer than BUILD_ID_MAX.
void build_id_text(const void *id, size_t size, char text_out[BUILD_ID_TEXT_SIZE]);
void build_id_read(Elf *elf, char text_out[BUILD_ID_TEXT_SIZE]);
