// Finds a runtime's profilers among its libraries, as the protocol has no request for them.
#include "trigger/base/text.h"
#include "trigger/dotnet/profilers.h"
#include "trigger/dotnet/runtime.h"
#include "trigger/symbols/elf_file.h"

#include <fcntl.h>
#include <inttypes.h>

static bool exports_class_factory(const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Data *symbols = elf_getdata(elf_file_section(file, ".dynsym", &header), NULL);
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		if (symbol.st_shndx != SHN_UNDEF && name && strcmp(name, "DllGetClassObject") == 0)
			return true;
	}
	return false;
}

static bool is_profiler(const struct process *process, const struct mapping *mapping)
{
	char mapped[64];
	(void)snprintf(mapped, sizeof(mapped), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		       mapping->end);
	// Only root may follow those links.
	int path_fd = openat(process->dir_fd, mapped, O_PATH | O_CLOEXEC);
	if (path_fd < 0)
		path_fd = process_open_path(process, mapping->path, O_PATH);
	SCOPED_ELF_FILE struct elf_file file = ELF_FILE_NONE;
	return elf_file_open(path_fd, &file) && exports_class_factory(&file);
}

// The library's own name when `name` is that of a staged copy, else NULL.
static const char *staged_original(const char *name)
{
	size_t dash = strlen(STAGED_PREFIX) + STAGED_TAG_LENGTH;
	bool staged = strncmp(name, STAGED_PREFIX, strlen(STAGED_PREFIX)) == 0 &&
		      strlen(name) > dash && name[dash] == '-';
	return staged ? name + dash + 1 : NULL;
}

static void append_field(struct bytes *lines, const char *text, char end)
{
	text_append_visible(lines, text, strlen(text));
	BYTES_APPEND(lines, char, end);
}

// Only a profiler that the environment names has a GUID that can be known; the others get zero.
static struct guid profiler_id(const struct process *process, const char *name)
{
	SCOPED_FREE char *text = runtime_setting(process, "PROFILER", "CORECLR_");
	SCOPED_FREE char *wide = runtime_setting(process, "PROFILER_PATH_64", "CORECLR_");
	SCOPED_FREE char *any = runtime_setting(process, "PROFILER_PATH", "CORECLR_");
	const char *path = wide ? wide : any;
	struct guid id;
	return text && path && strcmp(basename(path), name) == 0 && guid_parse(text, &id)
		       ? id
		       : (struct guid){ 0 };
}

void dotnet_list_profilers(const struct target *target, struct bytes *lines)
{
	const char *previous = "";
	FOR_EACH (const struct mapping, mapping, &target->maps.mappings) {
		if (!mapping->executable || *mapping->path != '/' ||
		    strcmp(mapping->path, previous) == 0)
			continue;
		previous = mapping->path;
		const char *name = basename(mapping->path), *original = staged_original(name);
		if (!original && !is_profiler(&target->process, mapping))
			continue;
		char id_text[GUID_TEXT_SIZE];
		struct guid id = profiler_id(&target->process, name);
		guid_format(&id, id_text);
		append_field(lines, "profiler", '\t');
		append_field(lines, original ? original : name, '\t');
		append_field(lines, id_text, '\t');
		append_field(lines, mapping->path, '\n');
	}
}
