// A thread that shows as running may only have been woken inside a call that a stop would cut
// short. Watching it for a while finds that out, as it then shows asleep in that call too.
#pragma once

#include "trigger/load/interrupted.h"

enum watch_verdict {
	WATCH_UNDECIDED,
	WATCH_PASSED,
	WATCH_SHUNNED // It may be stopped only while it is seen to be blocked.
};

// Adds one look at a thread to `watches`, which starts empty. Any thread that is blocked passes.
enum watch_verdict watch_look(struct bytes *watches, const struct process *process, pid_t tid,
			      enum disturbance seen);
