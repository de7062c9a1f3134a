// One round of the crowd's work: a little computing and one allocation.
#include <stdlib.h>

void crowd_round(void)
{
	volatile char *block = malloc(64);
	for (int i = 0; block && i < 2000; i++)
		*block = (char)i;
	free((void *)block);
}
