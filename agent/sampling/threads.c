// Finds threads in /proc or, where that is missing or another namespace's, from the trigger.
#include "agent/sampling/threads.h"

#include "agent/guest/thread.h"
#include "agent/record/recording.h"
#include "common/clock.h"
#include "common/scope.h"

#include <fcntl.h>

#define LIFETIME_MIN_NS (10 * NS_PER_MS)
enum {
	LIFETIME_PER_COST = 150
};

static pid_t tids[THREADS_MAX];
static size_t listed;
static uint64_t expiry_ns;

bool threads_are_in_proc(void)
{
	char self[16] = "";
	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

static size_t from_proc(void)
{
	SCOPED_FD int folder = threads_are_in_proc()
				       ? open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC)
				       : -1;
	_Alignas(struct dirent64) char entries[8192];
	size_t count = 0;
	for (ssize_t size;
	     folder >= 0 && (size = getdents64(folder, entries, sizeof(entries))) > 0;) {
		for (ssize_t at = 0; at < size && count < THREADS_MAX;) {
			const struct dirent64 *entry = (const void *)(entries + at);
			if (entry->d_name[0] != '.')
				tids[count++] = (pid_t)strtol(entry->d_name, NULL, 10);
			at += entry->d_reclen;
		}
	}
	return count;
}

static int tid_compare(const void *a, const void *b)
{
	pid_t left = *(const pid_t *)a, right = *(const pid_t *)b;
	return (left > right) - (left < right);
}

static size_t list_make(void)
{
	// Until one of ours has run, its id is not known, and it would pass for the program's.
	thread_await_starts();
	size_t found = from_proc();
	for (int slot = 0; !found && slot < RECORDINGS_MAX; slot++)
		found = recording_wanted(slot) ? recording_thread_hints(slot, tids, THREADS_MAX)
					       : 0;
	if (!found)
		tids[found++] = getpid();
	qsort(tids, found, sizeof(*tids), tid_compare);
	size_t count = 0;
	for (size_t i = 0; i < found; i++)
		if (tids[i] > 0 && tids[i] < TID_LIMIT && !thread_is_ours(tids[i]) &&
		    (!count || tids[i] != tids[count - 1]))
			tids[count++] = tids[i];
	return count;
}

size_t threads_list(const pid_t **tids_out, uint64_t *expiry_ns_out)
{
	uint64_t now_ns = clock_now_ns();
	if (now_ns >= expiry_ns) {
		uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		listed = list_make();
		uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
		expiry_ns = now_ns + LIFETIME_MIN_NS + cost_ns * LIFETIME_PER_COST;
	}
	*tids_out = tids;
	if (expiry_ns_out)
		*expiry_ns_out = expiry_ns;
	return listed;
}

void threads_expire(void)
{
	expiry_ns = 0;
}
