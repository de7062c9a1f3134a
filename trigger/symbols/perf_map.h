// The names that a JIT compiler lists in /tmp/perf-PID.map, read as the file grows.
#pragma once

#include "trigger/process/process.h"
#include "trigger/symbols/spans.h"

enum {
	PERF_MAP_TAIL_SIZE = 256
};

// Zero is a valid empty value.
struct perf_map {
	struct spans code; // Entry numbers.
	struct bytes entries, names;
	struct bytes line; // What has come of a line that has not ended.
	off_t offset;
	char tail[PERF_MAP_TAIL_SIZE]; // What came just before `offset`.
};

struct perf_entry {
	uint64_t start, end;
	size_t name;	 // Where it is in `names`.
	bool overlapped; // A later entry took a part of its range.
};

// -1 unless it is a regular file that the process's user or root wrote during the process's life.
int perf_map_open(const struct process *process);

void perf_map_release(struct perf_map *map);

// Takes more of the file, in slices of any size.
void perf_map_feed(struct perf_map *map, const char *text, size_t size);

// Feeds what has been added to the file. True when there was something.
bool perf_map_read(struct perf_map *map, int fd);

// The number, from 1, of the latest entry that holds `address`, or 0.
uint32_t perf_map_find(const struct perf_map *map, uint64_t address);

static inline struct perf_entry *perf_map_entry(const struct perf_map *map, uint32_t number)
{
	return &BYTES_ITEMS(struct perf_entry, &map->entries)[number - 1];
}
