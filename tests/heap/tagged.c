// An allocator that aborts when it is given another's block. It never reuses memory.
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
	HEADER = 16
};

static _Alignas(HEADER) char arena[64 << 20];
static atomic_size_t used;

static size_t size_of(void *block)
{
	if ((char *)block < arena || (char *)block >= arena + sizeof(arena))
		abort();
	return *(size_t *)((char *)block - HEADER);
}

void *malloc(size_t size)
{
	char *block = arena + atomic_fetch_add(&used, (size / HEADER + 2) * HEADER);
	if (block + HEADER + size > arena + sizeof(arena))
		abort();
	*(size_t *)block = size;
	return block + HEADER;
}

void free(void *block)
{
	if (block)
		(void)size_of(block);
}

void *calloc(size_t count, size_t size)
{
	return malloc(count * size);
}

void *realloc(void *old, size_t size)
{
	void *block = malloc(size);
	if (old)
		memcpy(block, old, size_of(old) < size ? size_of(old) : size);
	free(old);
	return block;
}

size_t tagged_size(void *block)
{
	return size_of(block);
}
