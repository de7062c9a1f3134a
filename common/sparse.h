// Large tables of zeroes, of which only the pages that are touched cost memory.
#pragma once

#include <stddef.h>
#include <sys/mman.h>

// NULL with errno set on failure. munmap releases it.
static inline void *sparse_map(size_t size)
{
	void *table = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (table == MAP_FAILED)
		return NULL;
	// One touch would otherwise take 2 MiB.
	(void)madvise(table, size, MADV_NOHUGEPAGE);
	return table;
}
