// Starts a process that is not the caller's child, so that no wait or SIGCHLD ever shows it.
#pragma once

enum orphan_side {
	ORPHAN_FAILED, // With errno set.
	ORPHAN_CALLER,
	ORPHAN_ITSELF,
};

// Returns twice, as fork does.
enum orphan_side orphan_fork(void);
