// Remembers how each thread was seen, and how much it has run since.
#include "trigger/load/watch.h"

#include "common/clock.h"

// Measured in the thread's own time, as a busy machine can keep it from running for long.
#define WATCH_CPU_NS NS_PER_MS

enum {
	WATCH_LOOKS = 16
};

struct watch {
	pid_t tid;
	unsigned looks;
	uint64_t first_cpu_ns;
	enum watch_verdict verdict;
};

static struct watch *watch_find(struct bytes *watches, const struct process *process, pid_t tid)
{
	FOR_EACH (struct watch, watch, watches)
		if (watch->tid == tid)
			return watch;
	struct watch *added = bytes_extend(watches, sizeof(*added));
	if (added) {
		*added = (struct watch){ tid };
		(void)thread_cpu_read(process, tid, &added->first_cpu_ns);
	}
	return added;
}

// A kernel that keeps no count has no such file, or shows zeros in it.
static bool has_run_enough(const struct process *process, const struct watch *watch)
{
	uint64_t cpu_ns;
	return !thread_cpu_read(process, watch->tid, &cpu_ns) || !cpu_ns ||
	       cpu_ns - watch->first_cpu_ns >= WATCH_CPU_NS;
}

enum watch_verdict watch_look(struct bytes *watches, const struct process *process, pid_t tid,
			      enum disturbance seen)
{
	if (seen != DISTURBS_RUNNING && seen != DISTURBS_PIECES)
		return WATCH_PASSED;
	struct watch *watch = watch_find(watches, process, tid);
	if (!watch)
		return WATCH_SHUNNED;
	if (seen == DISTURBS_PIECES)
		watch->verdict = WATCH_SHUNNED;
	else if (watch->verdict == WATCH_UNDECIDED && ++watch->looks >= WATCH_LOOKS &&
		 has_run_enough(process, watch))
		watch->verdict = WATCH_PASSED;
	return watch->verdict;
}
