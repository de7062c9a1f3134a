// What is behind a struct profattach_target.
#pragma once

#include "trigger/launch/launch.h"

#include <pthread.h>
#include <stdatomic.h>

struct profattach_target {
	struct target target; // Never changes, so calls can share it.

	pthread_mutex_t memo_lock;
	struct version_memo memo;

	struct launch launch;
	atomic_int held_fd;	      // Keeps a launched program waiting, or -1.
	atomic_bool awaits_recording; // Whoever clears it may use `launch`.
};
