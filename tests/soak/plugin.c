// A library that the soak target loads and unloads all the time.
#include <stdio.h>

char *plugin_spell(unsigned number)
{
	char *text;
	return asprintf(&text, "%u", number) < 0 ? NULL : text;
}
