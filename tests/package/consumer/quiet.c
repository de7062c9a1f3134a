// Uses nothing of the agent. Says "ready", and waits for the end of its input.
#include <stdio.h>

int main(void)
{
	(void)puts("ready");
	(void)fflush(stdout);
	while (getchar() != EOF)
		;
	return 0;
}
