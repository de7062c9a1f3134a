// An allocator in the program itself, which aborts if a thread enters it twice.
#include <stdlib.h>
#include <unistd.h>

void *__libc_calloc(size_t count, size_t size);

static __thread volatile int depth;

static __attribute__((noinline)) void *allocate(size_t count, size_t size)
{
	if (depth++)
		abort();
	(void)usleep(200);
	void *block = __libc_calloc(count, size);
	depth--;
	return block;
}

void *malloc(size_t size)
{
	return allocate(1, size);
}

void *calloc(size_t count, size_t size)
{
	return allocate(count, size);
}
