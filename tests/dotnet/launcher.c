// Launches a program for a recording that never comes, and waits for it.
// Usage: dotnet_launcher resume|close PROGRAM [NAME=VALUE...]
#include <profattach/trigger.h>

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	const struct profattach_launch_options options = { .size = sizeof(options),
							   .argv = (char *[]){ argv[2], NULL },
							   .environment = argv + 3,
							   .for_recording = true };
	struct profattach_error err;
	struct profattach_target *target = profattach_launch(&options, NULL, &err);
	if (!target) {
		(void)fprintf(stderr, "%s\n", err.what);
		return 1;
	}
	int pid = profattach_pid(target), status;
	if (strcmp(argv[1], "resume") == 0)
		profattach_resume(target);
	else
		profattach_close(target);
	return waitpid(pid, &status, 0) == pid && WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
