// A lock between our use of the dynamic loader and the program's forks.
#include "agent/guest/loader_gate.h"

#include "common/clock.h"

#include <pthread.h>

// A thread that forks from a constructor holds the loader's lock, which we may be waiting for. We
// have then changed nothing yet, so the fork may go ahead.
#define FORK_PATIENCE_NS NS_PER_S

static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local unsigned char depth;
static _Thread_local bool held_for_fork;

void loader_gate_enter(void)
{
	if (!depth++)
		(void)pthread_rwlock_wrlock(&gate);
}

void loader_gate_leave(void)
{
	if (!--depth)
		(void)pthread_rwlock_unlock(&gate);
}

void loader_gate_before_fork(void)
{
	struct timespec deadline = clock_timespec(clock_now_ns() + FORK_PATIENCE_NS);
	held_for_fork =
		!depth && pthread_rwlock_clockrdlock(&gate, CLOCK_MONOTONIC, &deadline) == 0;
}

void loader_gate_after_fork(bool in_child)
{
	if (in_child)
		gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
	else if (held_for_fork)
		(void)pthread_rwlock_unlock(&gate);
}
