// What the commands share: finding the process, catching signals and printing.
#include "trigger/cli/command.h"

#include "trigger/base/output.h"
#include "trigger/base/parse.h"
#include "trigger/driver/progress.h"
#include "trigger/process/find.h"

#include <ctype.h>
#include <limits.h>
#include <signal.h>
#include <stdio_ext.h>
#include <sys/eventfd.h>

bool cli_pid(const struct invocation *invocation, pid_t *pid_out, struct profattach_error *err)
{
	const char *text = invocation->operands[0];
	const char *start = text + strspn(text, " \t");
	bool numeric = !start[strspn(start, "+-0123456789 \t\r\n")];
	if (!numeric && process_find_named(text, pid_out, err))
		return true;
	// "42abc" is a mistyped number, unless a process has that name.
	if (!numeric && (!isdigit((uint8_t)*start) || err->cause != PROFATTACH_NO_PROCESS))
		return false;
	uint64_t pid;
	if (!parse_count("PID", text, 1, INT_MAX, &pid, err)) {
		err->remedy = "look the PID up with 'profattach list' or 'pgrep -a NAME'";
		return false;
	}
	*pid_out = (pid_t)pid;
	return true;
}

bool cli_target(const struct invocation *invocation, struct target *target_out,
		struct profattach_error *err)
{
	pid_t pid;
	return cli_pid(invocation, &pid, err) &&
	       target_open(pid, cli_option(invocation, "runtime"), target_out, err);
}

static int cancel_fd = -1;
static volatile pid_t forward_to;

void cli_forward_signals(pid_t child)
{
	forward_to = child;
}

// The write then fails and is reported. Unlike SIG_IGN, a handler does not pass to a child.
static void ignore(int number)
{
	(void)number;
}

static void cancel(int number, siginfo_t *info, void *context)
{
	(void)context;
	int errno_before = errno;
	if (forward_to && info->si_code != SI_KERNEL)
		(void)kill(forward_to, number);
	(void)eventfd_write(cancel_fd, 1);
	errno = errno_before;
}

bool cli_catch_signals(struct invocation *invocation, struct profattach_error *err)
{
	cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (cancel_fd < 0)
		return fail_system(err, "prepare for Ctrl+C");
	invocation->operation.cancel_fd = cancel_fd;
	const struct sigaction action = { .sa_sigaction = cancel,
					  .sa_flags = SA_RESTART | SA_SIGINFO };
	(void)signal(SIGXFSZ, ignore);
	(void)signal(SIGPIPE, ignore);
	(void)sigaction(SIGINT, &action, NULL);
	(void)sigaction(SIGTERM, &action, NULL);
	// A hang-up that is ignored, as under nohup, stays so.
	struct sigaction before;
	if (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
		(void)sigaction(SIGHUP, &action, NULL);
	return true;
}

static struct outlet standard_output;

bool cli_stdout_open(struct profattach_error *err)
{
	if (!outlet_open(&standard_output, STDOUT_FILENO))
		return fail_memory(err);
	stdout = standard_output.file;
	return true;
}

bool cli_stdout_flush(struct profattach_error *err)
{
	return outlet_flush(&standard_output) || fail_standard_output(err);
}

void cli_stdout_forgive(void)
{
	__fpurge(stdout);
	standard_output.write_errno = 0;
}

void cli_print_json(json_object *object)
{
	(void)puts(json_reply_text(object));
	json_object_put(object);
}

void cli_print_error(const struct invocation *invocation, const struct profattach_error *err)
{
	(void)fputs("profattach: ", stderr);
	text_print(stderr, err->what);
	(void)fprintf(stderr, "\n  remedy: %s\n", err->remedy);
	progress_write_error(invocation->progress_fd, err);
	if (invocation->json) {
		json_object *reply = json_object_new_object();
		json_set(reply, "error", error_json(err));
		cli_print_json(reply);
	}
}
