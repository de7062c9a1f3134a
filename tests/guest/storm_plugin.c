// A library with a thread-local, which is allocated at its first use on each thread.
static _Thread_local int counts[64];

int storm_count(void);

int storm_count(void)
{
	return ++counts[7];
}
