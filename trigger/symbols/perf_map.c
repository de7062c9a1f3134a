// Parses lines of "START SIZE name", both numbers in hexadecimal.
#include "trigger/symbols/perf_map.h"

#include "common/clock.h"
#include "trigger/symbols/elf_file.h"
#include "trigger/symbols/spelling.h"

#include <fcntl.h>

enum {
	FILE_SIZE_MAX = 1 << 30,
	// An entry can take thirty times the room of its line, and a file can be written anew.
	ENTRIES_MAX = 4 << 20,
	// For coarse file times, and for small steps of the clock.
	AGE_SLACK_S = 2,
};

// In seconds since 1970, or 0.
static time_t process_start_time(const struct process *process)
{
	uint64_t age_ns = process_age_ns(process);
	return age_ns ? (time_t)((clock_read_ns(CLOCK_REALTIME) - age_ns) / NS_PER_S) : 0;
}

int perf_map_open(const struct process *process)
{
	char path[32];
	(void)snprintf(path, sizeof(path), "/tmp/perf-%d.map", process->inner_pid);
	struct stat status;
	SCOPED_FD int fd =
		regular_file_open(process_open_path(process, path, O_PATH | O_NOFOLLOW), &status);
	// Nothing removes these files, so an old one is of an earlier process with the same id.
	if (fd < 0 || (status.st_uid != process->uid && status.st_uid != 0) ||
	    status.st_mtime + AGE_SLACK_S < process_start_time(process))
		return -1;
	return fd_take(&fd);
}

void perf_map_release(struct perf_map *map)
{
	spans_release(&map->code);
	bytes_release(&map->entries);
	bytes_release(&map->names);
	bytes_release(&map->line);
}

uint32_t perf_map_find(const struct perf_map *map, uint64_t address)
{
	const struct span *code = spans_find(&map->code, 0, address);
	return code ? (uint32_t)code->value : 0;
}

static bool number_read(char **text, uint64_t *number_out)
{
	char *start = *text;
	*number_out = strtoull(start, text, 16);
	size_t blanks = strspn(*text, " \t");
	bool read = *text > start && blanks;
	*text += blanks;
	return read;
}

static void line_parse(struct perf_map *map, char *line)
{
	struct perf_entry entry = { .name = map->names.size };
	uint64_t size;
	if (BYTES_COUNT(struct perf_entry, &map->entries) == ENTRIES_MAX ||
	    map->names.size >= FILE_SIZE_MAX || !number_read(&line, &entry.start) ||
	    !number_read(&line, &size))
		return;
	entry.end = entry.start + size;
	size_t length = strlen(line);
	length -= length && line[length - 1] == '\r';
	if (!length || entry.end <= entry.start || !bytes_reserve(&map->entries, sizeof(entry)) ||
	    !bytes_reserve(&map->names, length + 1))
		return;
	line[length] = '\0';
	bytes_append(&map->names, line, length + 1);

	uint32_t under[] = { perf_map_find(map, entry.start), perf_map_find(map, entry.end - 1) };
	for (size_t i = 0; i < COUNT_OF(under); i++)
		if (under[i])
			perf_map_entry(map, under[i])->overlapped = true;
	bytes_append(&map->entries, &entry, sizeof(entry));
	uint64_t number = BYTES_COUNT(struct perf_entry, &map->entries);
	spans_add(&map->code, 0, (struct span){ entry.start, entry.end, number });
}

void perf_map_feed(struct perf_map *map, const char *text, size_t size)
{
	for (const char *end = text + size; text < end;) {
		const char *newline = memchr(text, '\n', (size_t)(end - text));
		size_t part = (size_t)((newline ? newline : end) - text);
		size_t room = SPELLING_MAX - map->line.size;
		bytes_append(&map->line, text, part < room ? part : room);
		if (!newline)
			return;
		if (bytes_extend(&map->line, 1))
			line_parse(map, (char *)map->line.data);
		map->line.size = 0;
		text = newline + 1;
	}
}

static void tail_read(int fd, off_t offset, char tail_out[PERF_MAP_TAIL_SIZE])
{
	off_t size = offset < PERF_MAP_TAIL_SIZE ? offset : PERF_MAP_TAIL_SIZE;
	ssize_t got = pread(fd, tail_out, (size_t)size, offset - size);
	got = got < 0 ? 0 : got;
	memset(tail_out + got, 0, PERF_MAP_TAIL_SIZE - (size_t)got);
}

bool perf_map_read(struct perf_map *map, int fd)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return false;
	// The JVM writes the whole file anew each time it is asked.
	char tail[PERF_MAP_TAIL_SIZE];
	tail_read(fd, map->offset, tail);
	if (memcmp(tail, map->tail, sizeof(tail)) != 0)
		map->offset = (off_t)(map->line.size = 0);
	off_t before = map->offset;
	while (map->offset < status.st_size && map->offset < FILE_SIZE_MAX) {
		char chunk[1 << 15];
		ssize_t size = pread(fd, chunk, sizeof(chunk), map->offset);
		if (size <= 0)
			break;
		perf_map_feed(map, chunk, (size_t)size);
		map->offset += size;
	}
	tail_read(fd, map->offset, map->tail);
	return map->offset > before;
}
