// Opens a process and picks the back end for its runtime.
#include "trigger/target/target.h"

#include "trigger/dotnet/dotnet.h"
#include "trigger/native/native.h"
#include "trigger/process/checks.h"

static const struct backend *const backends[] = { &dotnet_backend, &native_backend };

bool target_backend(const char *runtime, const struct backend **backend_out,
		    struct profattach_error *err)
{
	if (strcasecmp(runtime, "native") == 0)
		runtime = native_backend.runtime;
	if (strcasecmp(runtime, "dotnet") == 0)
		runtime = dotnet_backend.runtime;
	for (size_t i = 0; i < COUNT_OF(backends); i++) {
		*backend_out = backends[i];
		if (strcasecmp(runtime, backends[i]->runtime) == 0)
			return true;
	}
	return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "--runtime takes native or dotnet",
		    "there is no runtime '%s'", runtime);
}

bool target_open(pid_t pid, const char *runtime, struct target *target_out,
		 struct profattach_error *err)
{
	SCOPED_TARGET struct target target = TARGET_NONE;
	if ((runtime && !target_backend(runtime, &target.backend, err)) ||
	    !process_open(pid, &target.process, err))
		return false;
	if (!maps_read(&target.process, &target.maps)) {
		int reason = errno;
		if (process_has_ended(&target.process))
			return fail_ended(&target.process, err);
		return process_check_access(&target.process, err) &&
		       fail(err, PROFATTACH_FAILED, reason, "try again",
			    "cannot read the mappings of process %d", pid);
	}
	for (size_t i = 0; i < COUNT_OF(backends) && !target.backend; i++)
		if (backends[i]->matches(&target))
			target.backend = backends[i];
	*target_out = target;
	target = TARGET_NONE;
	return true;
}

void target_close(struct target *target)
{
	process_close(&target->process);
	maps_release(&target->maps);
}
