// A library whose builds have the same layout and return address, but frames of different sizes.
void plugin_call(void (*inner)(void *), void *argument)
{
	volatile char locals[FRAME_SIZE];
	__asm__ volatile("" : : "r"(locals) : "memory");
	inner(argument);
	__asm__ volatile("" ::: "memory");
}
