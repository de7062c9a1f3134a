// A library that is not a profiler, and says so if it is ever loaded by itself.
#include <stdlib.h>

__attribute__((constructor)) static void loaded(void)
{
	if (getenv("DEPENDENCY_MUST_NOT_LOAD"))
		abort();
}
