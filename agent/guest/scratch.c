// Lists the folders for short-lived files.
#include "agent/guest/scratch.h"

#include "common/clock.h"
#include "common/scope.h"

#include <string.h>
#include <sys/random.h>

// Short enough that a socket's path still fits an address with /proc/PID/root before it.
static char preferred[48] = "/tmp";

void scratch_init(void)
{
	const char *folder = getenv("TMPDIR");
	if (folder && folder[0] == '/' && strlen(folder) < sizeof(preferred))
		memcpy(preferred, folder, strlen(folder) + 1);
}

const char *scratch_folder(size_t index)
{
	const char *const folders[] = { preferred, "/tmp", "/dev/shm", "/var/tmp", "/run", "" };
	return index < COUNT_OF(folders) ? folders[index] : NULL;
}

uint64_t scratch_random(void)
{
	uint64_t value = clock_now_ns();
	(void)!getrandom(&value, sizeof(value), GRND_INSECURE);
	return value;
}
