// Starts the process, or under Yama the thread, that acts as the tracer.
#include "trigger/load/tracer.h"

#include "common/clock.h"
#include "trigger/base/bytes.h"
#include "trigger/process/checks.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
	STACK_SIZE = 1 << 20,
	WATCHDOG_MARGIN_S = 5
};

struct job {
	bool (*work)(void *context, struct profattach_error *err);
	void *context;
	struct profattach_error *err;
	unsigned watchdog_s;
	bool finished, succeeded;
};

int yama_scope(void)
{
	SCOPED_BYTES struct bytes text = { 0 };
	return bytes_append_file(&text, AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", 1 << 16)
		       ? (int)strtol((char *)text.data, NULL, 10)
		       : 0;
}

static void *job_run(void *argument)
{
	struct job *job = argument;
	(void)prctl(PR_SET_TIMERSLACK, 1);
	job->succeeded = job->work(job->context, job->err);
	job->finished = true;
	return NULL;
}

static int child_main(void *argument)
{
	struct job *job = argument;
	(void)setpgid(0, 0);
	// If the caller is killed while another of its threads is in malloc, this child could
	// wait for ever. Its signal actions are its own.
	sigset_t alarm_only;
	(void)sigemptyset(&alarm_only);
	(void)sigaddset(&alarm_only, SIGALRM);
	(void)signal(SIGALRM, SIG_DFL);
	(void)sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
	(void)alarm(job->watchdog_s);
	(void)job_run(job);
	return 0;
}

// The child uses the calling thread's thread-local data, while CLONE_VFORK holds that thread.
static int run_in_child(struct job *job)
{
	char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	if (stack == MAP_FAILED)
		return errno;
	pid_t child =
		clone(child_main, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | CLONE_FILES, job);
	int problem = child < 0 ? errno : 0;
	while (child > 0 && waitpid(child, NULL, __WALL) < 0 && errno == EINTR)
		;
	(void)munmap(stack, STACK_SIZE);
	return problem;
}

static int run_in_thread(struct job *job)
{
	pthread_t thread;
	int problem = pthread_create(&thread, NULL, job_run, job);
	return problem ? problem : pthread_join(thread, NULL);
}

bool tracer_run(bool (*work)(void *context, struct profattach_error *err), void *context,
		const struct operation *operation, struct profattach_error *err)
{
	struct job job = { work, context, err,
			   (unsigned)(3 * (operation->timeout_ns / NS_PER_S)) + WATCHDOG_MARGIN_S };
	// Yama may let the caller in only as the target's ancestor, which its child is not.
	bool in_child = !yama_scope() || caller_is_capable(CAP_SYS_PTRACE);
#ifdef __SANITIZE_THREAD__
	in_child = false; // It takes any clone for a fork.
#endif
	sigset_t all, before;
	(void)sigfillset(&all);
	(void)pthread_sigmask(SIG_SETMASK, &all, &before);
	int problem = in_child ? run_in_child(&job) : run_in_thread(&job);
	(void)pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = problem;
	if (problem)
		return fail_system(err, "start a process");
	if (!job.finished)
		return fail(err, PROFATTACH_FAILED, 0, "try again",
			    "the process that was loading the agent was killed");
	return job.succeeded;
}
