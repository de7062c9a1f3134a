// profattach doctor: what would stop an attach, and the remedy.
#include "trigger/cli/command.h"
#include "trigger/driver/progress.h"
#include "trigger/load/load.h"
#include "trigger/process/checks.h"
#include "trigger/target/target.h"

struct examination {
	json_object *checks; // NULL when printing text.
	bool blocked;
	struct profattach_error first; // What an attach would say.
};

static void note(struct examination *exam, const char *name, const char *result,
		 const struct profattach_error *problem)
{
	if (exam->checks) {
		json_object *check = json_object_new_object();
		json_set_text(check, "name", name);
		json_set_text(check, "result", result);
		json_set(check, "error", problem ? error_json(problem) : NULL);
		json_object_array_add(exam->checks, check);
		return;
	}
	(void)printf("%-8s %s", name, result);
	if (problem) {
		(void)fputs(": ", stdout);
		text_print(stdout, problem->what);
		(void)printf("\n%-8s remedy: %s", "", problem->remedy);
	}
	(void)putchar('\n');
}

static bool record(struct examination *exam, const char *name, bool passed,
		   const struct profattach_error *problem)
{
	note(exam, name, passed ? "ok" : "failed", passed ? NULL : problem);
	if (!passed && !exam->blocked)
		exam->first = *problem;
	exam->blocked |= !passed;
	return passed;
}

// Returns whether the process can be attached to with nothing loaded into it.
static bool examine(struct examination *exam, pid_t pid, const struct operation *operation)
{
	struct profattach_error problem;
	SCOPED_PROCESS struct process process = PROCESS_NONE;
	if (!record(exam, "process", process_open(pid, &process, &problem), &problem))
		return false;
	bool reached = record(exam, "access", process_check_access(&process, &problem), &problem);
	(void)record(exam, "state", process_check_running(&process, &problem), &problem);
	SCOPED_TARGET struct target target = TARGET_NONE;
	bool opened = reached && target_open(pid, NULL, &target, &problem);
	bool listens = opened && target.backend->listens(&target);
	// Where nothing can be loaded, the runtime's own socket has to answer.
	if (opened && !target.backend->loads) {
		struct target_version version;
		return !exam->blocked &&
		       record(exam, "socket",
			      target.backend->version(&target, operation, &version, &problem),
			      &problem);
	}
	for (const struct load_check *check = load_checks; check < load_checks + LOAD_CHECK_COUNT;
	     check++)
		if (listens || exam->blocked)
			note(exam, check->name, listens ? "not needed" : "not checked", NULL);
		else
			(void)record(exam, check->name, check->run(&process, operation, &problem),
				     &problem);
	return listens;
}

static bool run(struct invocation *invocation, struct profattach_error *err)
{
	pid_t pid;
	if (!cli_pid(invocation, &pid, err))
		return false;
	struct examination exam = { invocation->json ? json_object_new_array() : NULL };
	bool listens = examine(&exam, pid, &invocation->operation);
	invocation->exit_status = exam.blocked ? (int)exam.first.cause : 0;
	if (!invocation->json) {
		(void)printf("An attach to process %d would %s.\n", pid,
			     exam.blocked ? "fail"
			     : listens	  ? "work: it is listening already"
					  : "load the agent through ptrace");
		return true;
	}
	json_object *reply = json_object_new_object();
	json_set_number(reply, "pid", pid);
	json_set_flag(reply, "ok", !exam.blocked);
	json_set_flag(reply, "listens", listens);
	json_set(reply, "checks", exam.checks);
	json_set(reply, "error", exam.blocked ? error_json(&exam.first) : NULL);
	cli_print_json(reply);
	return true;
}

const struct command command_doctor = {
	.name = "doctor",
	.operands = "PID",
	.summary = "Show what would stop an attach, and the remedy",
	.details =
		"Runs the checks that an attach runs, loads nothing, and exits with the status\n"
		"that the attach would. To read a seccomp filter it stops one thread for a moment.",
	.examples = "profattach doctor 4242\nprofattach doctor --json nginx\n",
	.operands_min = 1,
	.operands_max = 1,
	.options = (const struct command_option[]){ OPTION_TIMEOUT, { 0 } },
	.run = run,
};
