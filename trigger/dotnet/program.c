// Tells the program files that start a .NET runtime from others.
#include "trigger/dotnet/launch.h"

#include "trigger/symbols/elf_file.h"

#include <fcntl.h>

enum {
	HOST_DATA_MAX = 4 << 20 // Far more than any host has.
};

// Every application host has this in its data, for the SDK to find. It is the SHA-256 of the line
// ".net core bundle".
static const uint8_t host_signature[] = {
	0x8b, 0x12, 0x02, 0xb9, 0x6a, 0x61, 0x20, 0x38, 0x72, 0x7b, 0x93,
	0x02, 0x14, 0xd7, 0xa0, 0x32, 0x13, 0xf5, 0xb9, 0xe6, 0xef, 0xae,
	0x33, 0x18, 0xee, 0x3b, 0x2d, 0xce, 0x24, 0xb3, 0x6a, 0xae,
};

static bool is_dotnet_command(const char *path)
{
	char real[PATH_MAX], resolvers[PATH_MAX];
	if (!realpath(path, real) || strcmp(basename(real), "dotnet") != 0)
		return false;
	(void)snprintf(resolvers, sizeof(resolvers), "%.*shost/fxr", (int)(basename(real) - real),
		       real);
	return access(resolvers, F_OK) == 0;
}

static bool is_application_host(const char *path)
{
	SCOPED_ELF_FILE struct elf_file file = ELF_FILE_NONE;
	GElf_Shdr header;
	Elf_Scn *section = elf_file_open(path_locate(AT_FDCWD, path), &file)
				   ? elf_file_section(&file, ".data", &header)
				   : NULL;
	Elf_Data *data =
		section && header.sh_size <= HOST_DATA_MAX ? elf_getdata(section, NULL) : NULL;
	return data && data->d_buf &&
	       memmem(data->d_buf, data->d_size, host_signature, sizeof(host_signature));
}

bool dotnet_is_program(const char *path)
{
	return is_dotnet_command(path) || is_application_host(path);
}
