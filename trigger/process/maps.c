// Parses /proc/PID/maps.
#include "trigger/process/maps.h"

#include <sys/sysmacros.h>

// "start-end rwxp offset major:minor inode   path"
static struct mapping line_parse(char *line, char *end)
{
	static const char deleted[] = " (deleted)";
	struct mapping mapping = { .start = strtoull(line, &line, 16) };
	mapping.end = strtoull(line + 1, &line, 16);
	mapping.readable = line[1] == 'r';
	mapping.writable = line[2] == 'w';
	mapping.executable = line[3] == 'x';
	mapping.offset = strtoull(line + strlen(" rwxp"), &line, 16);
	unsigned major = (unsigned)strtoul(line, &line, 16);
	mapping.device = makedev(major, (unsigned)strtoul(line + 1, &line, 16));
	mapping.inode = strtoull(line, &line, 10);
	mapping.path = line + strspn(line, " ");
	char *suffix = end - strlen(deleted);
	mapping.deleted = suffix > mapping.path && strcmp(suffix, deleted) == 0;
	if (mapping.deleted)
		*suffix = '\0';
	return mapping;
}

bool maps_read(const struct process *process, struct maps *maps)
{
	maps->mappings.size = 0;
	if (!process_read(process, "maps", &maps->text))
		return false;
	for (char *line = (char *)maps->text.data, *end; (end = strchr(line, '\n'));
	     line = end + 1) {
		*end = '\0';
		struct mapping mapping = line_parse(line, end);
		bytes_append(&maps->mappings, &mapping, sizeof(mapping));
	}
	return !maps->mappings.failed;
}

void maps_release(struct maps *maps)
{
	bytes_release(&maps->text);
	bytes_release(&maps->mappings);
}

static int address_compare(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct mapping *mapping = item;
	return address < mapping->start ? -1 : address >= mapping->end;
}

const struct mapping *maps_at(const struct maps *maps, uint64_t address)
{
	if (!maps->mappings.size)
		return NULL;
	return bsearch(&address, maps->mappings.data, BYTES_COUNT(struct mapping, &maps->mappings),
		       sizeof(struct mapping), address_compare);
}

const struct mapping *maps_named(const struct maps *maps, const char *prefix)
{
	FOR_EACH (const struct mapping, mapping, &maps->mappings) {
		const char *slash = strrchr(mapping->path, '/');
		if (slash && strncmp(slash + 1, prefix, strlen(prefix)) == 0)
			return mapping;
	}
	return NULL;
}
