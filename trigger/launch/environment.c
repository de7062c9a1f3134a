// Edits a copy of the environment.
#include "trigger/launch/environment.h"

#include "common/protocol.h"
#include "common/seccomp.h"
#include "trigger/base/install.h"

#include <libgen.h>

char **environment_entries(const struct environment *environment)
{
	return BYTES_ITEMS(char *, &environment->entries);
}

bool environment_create(struct environment *environment, char *const *base,
			struct profattach_error *err)
{
	for (; *base; base++) {
		char **entry = bytes_extend(&environment->entries, sizeof(char *));
		if (!entry || !(*entry = strdup(*base)))
			return fail_memory(err);
	}
	return bytes_extend(&environment->entries, sizeof(char *)) || fail_memory(err);
}

void environment_release(struct environment *environment)
{
	FOR_EACH (char *, entry, &environment->entries)
		free(*entry);
	bytes_release(&environment->entries);
}

// The entry whose name is that of `name`, which may go on with "=VALUE"; else the final NULL.
static char **entry_find(const struct environment *environment, const char *name)
{
	size_t length = strcspn(name, "=");
	char **entry = environment_entries(environment);
	while (*entry && (strncmp(*entry, name, length) != 0 || (*entry)[length] != '='))
		entry++;
	return entry;
}

const char *environment_get(const struct environment *environment, const char *name)
{
	const char *entry = *entry_find(environment, name);
	return entry ? entry + strlen(name) + 1 : "";
}

bool environment_put(struct environment *environment, const char *entry,
		     struct profattach_error *err)
{
	char *copy = strdup(entry);
	if (!copy || (!*entry_find(environment, entry) &&
		      !bytes_extend(&environment->entries, sizeof(char *)))) {
		free(copy);
		return fail_memory(err);
	}
	char **place = entry_find(environment, entry);
	free(*place);
	*place = copy;
	return true;
}

// At the end, because some libraries, such as AddressSanitizer's, insist on coming first.
static bool list_extend(struct environment *environment, const char *name, const char *item,
			struct profattach_error *err)
{
	const char *list = environment_get(environment, name);
	SCOPED_FREE char *extended = NULL;
	if (asprintf(&extended, "%s=%s%s%s", name, list, *list ? ":" : "", item) < 0) {
		extended = NULL;
		return fail_memory(err);
	}
	return environment_put(environment, extended, err);
}

static bool filters_note(struct environment *environment, struct profattach_error *err)
{
	char entry[48];
	(void)snprintf(entry, sizeof(entry), FILTERS_VARIABLE "=%ld", seccomp_filter_count());
	return environment_put(environment, entry, err);
}

bool environment_preload(struct environment *environment, struct profattach_error *err)
{
	char path[PATH_MAX];
	if (strstr(environment_get(environment, "LD_PRELOAD"), AGENT_LIBRARY))
		return true;
	if (!filters_note(environment, err) || !install_find(AGENT_LIBRARY ".so", path, err))
		return false;
	if (strpbrk(path, ":;"))
		return fail(err, PROFATTACH_FAILED, 0, "move the installation",
			    "the dynamic loader cannot preload from a path with ':' or ';': %s",
			    path);
	// The loader splits LD_PRELOAD at spaces, but not its search path.
	if (strchr(path, ' '))
		return list_extend(environment, "LD_LIBRARY_PATH", dirname(path), err) &&
		       list_extend(environment, "LD_PRELOAD", AGENT_LIBRARY ".so", err);
	return list_extend(environment, "LD_PRELOAD", path, err);
}
