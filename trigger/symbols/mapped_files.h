// The ELF files that a recording's processes map, each opened and read once.
#pragma once

#include "trigger/process/maps.h"
#include "trigger/symbols/module.h"

struct mapped_file {
	char build_id[BUILD_ID_TEXT_SIZE];
	struct bytes loads;    // GElf_Phdr; none when the file could not be opened.
	struct module *module; // NULL while descriptors are short and no address has been seen.
	bool is_waiting;       // It holds a descriptor, and no address has been seen.
	bool is_used;
	char path[];
};

// Zero is a valid empty value.
struct mapped_files {
	struct intern keys;  // Several may lead to one file.
	struct bytes by_key; // struct mapped_file *
	struct bytes all;
	struct bytes roots;
	size_t waiting;
};

// A process as it was last seen.
struct view {
	const struct process *process;
	struct maps maps;
	int root_fd; // From mapped_files_root.
};

void mapped_files_release(struct mapped_files *files);

// How many files may be held open while they wait to be seen, and as many again to be read.
size_t mapped_files_budget(void);

// The process's root folder, held until the release. -1 when it is our own, or cannot be held.
int mapped_files_root(struct mapped_files *files, const struct process *process);

// `mapping` is one of the view's. NULL when it is not of an ELF file that can be identified.
struct mapped_file *mapped_files_of(struct mapped_files *files, const struct view *view,
				    const struct mapping *mapping);

// A file that was found earlier, or NULL.
struct mapped_file *mapped_files_known(const struct mapped_files *files, const char *build_id);

// A file that the process has loaded and may have unloaded again. NULL when out of memory.
struct mapped_file *mapped_files_loaded(struct mapped_files *files, const struct view *view,
					const char *path, const char *build_id);

// For naming an address that has been seen in it. NULL when out of memory.
struct module *mapped_files_use(struct mapped_files *files, const struct view *view,
				struct mapped_file *file, uint64_t address);
