// Spawns a program for a recording.
#include "trigger/launch/launch.h"

#include "trigger/launch/environment.h"
#include "trigger/native/recorder.h"

#include <spawn.h>

bool fail_to_start(const char *program, int os_errno, struct profattach_error *err)
{
	return fail(err, os_errno == EACCES ? PROFATTACH_NOT_PERMITTED : PROFATTACH_FAILED,
		    os_errno, "check the command; a program in this folder is written ./NAME",
		    "cannot run '%s'", program);
}

bool launch_for_recording(char *const *argv, const struct record_options *options,
			  const struct operation *operation, struct launch *launch,
			  struct profattach_error *err)
{
	SCOPED_ENVIRONMENT struct environment environment = { 0 };
	if (!recorder_check(options, err) ||
	    !gate_open(&launch->gate, 2 * operation->timeout_ns, err) ||
	    !environment_create(&environment, environ, err) ||
	    !environment_preload(&environment, err) ||
	    !environment_put(&environment, launch->gate.variable, err))
		return false;
	int error = posix_spawnp(&launch->pid, argv[0], NULL, NULL, argv,
				 environment_entries(&environment));
	if (error)
		return fail_to_start(argv[0], error, err);
	if (process_open(launch->pid, &launch->process, err))
		return true;
	return err->cause == PROFATTACH_NO_PROCESS ? fail_unrecorded(argv[0], err) : false;
}

bool launch_record(struct launch *launch, const struct record_options *options, struct sink sink,
		   const struct operation *operation, struct record_result *result_out,
		   struct profattach_error *err)
{
	return recorder_run(&launch->process, &launch->gate, options, sink, operation, result_out,
			    err);
}

void launch_release(struct launch *launch)
{
	gate_close(&launch->gate);
	process_close(&launch->process);
}
