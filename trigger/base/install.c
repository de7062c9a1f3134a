// Locates the install tree from the file that this code is in: bin/profattach or the library.
#include "trigger/base/install.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool install_find(const char *name, char path_out[PATH_MAX], struct profattach_error *err)
{
	Dl_info info;
	struct link_map *self = NULL;
	(void)dladdr1((void *)install_find, &info, (void **)&self, RTLD_DL_LINKMAP);
	char own[PATH_MAX];
	bool found = realpath(self && self->l_name[0] ? self->l_name : "/proc/self/exe", own);
	(void)snprintf(path_out, PATH_MAX, "%s/lib/%s", found ? dirname(dirname(own)) : "?", name);
	if (!found || access(path_out, R_OK) < 0)
		return fail(err, PROFATTACH_FAILED, errno,
			    "keep the bin and lib folders of the installation side by side",
			    "cannot read %s", path_out);
	return true;
}
