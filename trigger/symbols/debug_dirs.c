// Walks folders and reads each file's build id, so that neither layout nor names matter.
#include "trigger/symbols/debug_dirs.h"

#include <fcntl.h>
#include <fts.h>

enum {
	KEY_SIZE = BUILD_ID_TEXT_SIZE + 1
};

void debug_dirs_release(struct debug_dirs *dirs)
{
	intern_release(&dirs->keys);
	bytes_release(&dirs->offsets);
	bytes_release(&dirs->paths);
}

bool debug_file_has(const struct elf_file *file, enum debug_worth worth)
{
	GElf_Shdr header;
	if (worth == DEBUG_WORTH_CODE)
		return elf_file_section(file, ".text", &header);
	if (worth == DEBUG_WORTH_SYMBOLS)
		return elf_file_section(file, ".symtab", &header);
	// A file that dwz made for others to share may hold only strings.
	return elf_file_section(file, ".debug_info", &header) ||
	       elf_file_section(file, ".zdebug_info", &header) ||
	       elf_file_section(file, ".debug_str", &header);
}

static size_t key_make(const char *build_id, enum debug_worth worth, char key_out[KEY_SIZE])
{
	(void)snprintf(key_out, KEY_SIZE, "%d%s", worth, build_id);
	return strlen(key_out);
}

static void file_add(struct debug_dirs *dirs, const char *path)
{
	SCOPED_ELF_FILE struct elf_file file = ELF_FILE_NONE;
	if (!elf_file_open(path_locate(AT_FDCWD, path), &file) || !*file.build_id)
		return;
	size_t offset = dirs->paths.size;
	bytes_append(&dirs->paths, path, strlen(path) + 1);
	for (enum debug_worth worth = 0; worth <= DEBUG_WORTH_DWARF; worth++) {
		char key[KEY_SIZE];
		if (debug_file_has(&file, worth) && !dirs->paths.failed &&
		    bytes_reserve(&dirs->offsets, sizeof(offset)) &&
		    intern_add(&dirs->keys, key, key_make(file.build_id, worth, key)) ==
			    BYTES_COUNT(size_t, &dirs->offsets))
			BYTES_APPEND(&dirs->offsets, size_t, offset);
	}
}

bool debug_dirs_add(struct debug_dirs *dirs, const char *folder, struct profattach_error *err)
{
	char *roots[] = { (char *)folder, NULL };
	FTS *walk = access(folder, R_OK) < 0
			    ? NULL
			    : fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	if (!walk)
		return fail(err, PROFATTACH_BAD_ARGUMENT, errno,
			    "name a folder that holds the unstripped files or their debug files",
			    "cannot read the debug folder '%s'", folder);
	for (FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			file_add(dirs, entry->fts_path);
	(void)fts_close(walk);
	return !(dirs->paths.failed || dirs->offsets.failed) || fail_memory(err);
}

bool debug_dirs_open(const struct debug_dirs *dirs, const char *build_id, enum debug_worth worth,
		     struct elf_file *file_out)
{
	char key[KEY_SIZE];
	uint32_t number = intern_find(&dirs->keys, key, key_make(build_id, worth, key));
	if (number == INTERN_NONE)
		return false;
	const char *path =
		(const char *)dirs->paths.data + BYTES_ITEMS(size_t, &dirs->offsets)[number];
	return elf_file_open(path_locate(AT_FDCWD, path), file_out);
}
