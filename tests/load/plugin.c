// A library for targets to load and unload.
int plugin_answer(void)
{
	return 42;
}
