// Uses an allocator that it does not export. With PARTLY it uses libc's too.
#include <stdio.h>
#include <stdlib.h>

static char arena[1 << 16];

#ifdef PARTLY
void *je_malloc(size_t size);
#else
static
#endif
void *je_malloc(size_t size)
{
	static size_t used;
	used += size;
	return arena + used - size;
}

int main(void)
{
#ifdef PARTLY
	free(malloc(10));
#endif
	return je_malloc(100) == NULL;
}
