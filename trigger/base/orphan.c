// Forks twice, and collects the process in the middle.
#include "trigger/base/orphan.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

enum orphan_side orphan_fork(void)
{
	pid_t middle = fork();
	if (middle < 0)
		return ORPHAN_FAILED;
	if (middle == 0) {
		pid_t orphan = fork();
		if (orphan == 0)
			return ORPHAN_ITSELF;
		_exit(orphan < 0 ? errno : 0);
	}
	// With SIGCHLD ignored there is no status to collect.
	int status = 0;
	(void)TEMP_FAILURE_RETRY(waitpid(middle, &status, 0));
	errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
	return status ? ORPHAN_FAILED : ORPHAN_CALLER;
}
