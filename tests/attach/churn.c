// A single thread that does nothing but allocate and print. Argument: how many times.
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	void *blocks[64] = { 0 };
	for (long i = strtol(argv[argc - 1], NULL, 10); i > 0; i--) {
		free(blocks[i % 64]);
		blocks[i % 64] = malloc((size_t)(16 + i * 37 % 2000));
		(void)putchar(blocks[i % 64] ? '.' : '!');
	}
	return 0;
}
