// Gives each result code a cause and a remedy.
#include "trigger/native/results.h"

#include "common/protocol.h"
#include "common/scope.h"

#define SAME_RELEASE "use the trigger from the same release as the process's agent"

static const struct meaning {
	uint32_t result;
	enum profattach_cause cause;
	const char *text, *remedy;
} meanings[] = {
	{ HR_DETACHING, PROFATTACH_TIMED_OUT, "the profiler is still detaching",
	  "watch 'profattach status PID' until it has gone, or use a longer --timeout" },
	{ HR_NOT_ATTACHABLE, PROFATTACH_PROFILER_FAILED, "the library is not a profiler",
	  "declare it with PROFATTACH_PROFILER from <profattach/profiler.h>" },
	{ HR_MALFORMED, PROFATTACH_UNSUPPORTED, "the agent did not understand the request",
	  SAME_RELEASE },
	{ HR_ALREADY_ACTIVE, PROFATTACH_PROFILER_FAILED, "the profiler is already active",
	  "let it finish, or end it with 'profattach detach PID NAME'" },
	{ HR_INCOMPATIBLE, PROFATTACH_UNSUPPORTED, "this trigger is too old for the agent",
	  SAME_RELEASE },
	{ HR_EXITING, PROFATTACH_NO_PROCESS, "the process is exiting", "start the program again" },
	{ HR_PROFILER_REFUSED, PROFATTACH_PROFILER_FAILED, "the profiler refused to attach",
	  "check the options and --data that the profiler takes" },
	{ HR_WRONG_ID, PROFATTACH_PROFILER_FAILED, "the profiler has another GUID",
	  "correct --id, or leave it out" },
	{ HR_FILE_NOT_FOUND, PROFATTACH_PROFILER_FAILED, "the library was not found",
	  "check the path" },
	{ HR_ACCESS_DENIED, PROFATTACH_NOT_PERMITTED, "the agent denied access",
	  "run as the process's user, or as root" },
	{ HR_NO_RESOURCES, PROFATTACH_FAILED, "the process is short of memory or descriptors",
	  "end a recording or detach a profiler, or raise the process's limits" },
	{ HR_LOAD_FAILED, PROFATTACH_PROFILER_FAILED, "the library could not be loaded",
	  "make what it needs visible to the process, or link that in statically" },
	{ HR_BAD_FORMAT, PROFATTACH_PROFILER_FAILED, "the library cannot be used",
	  "build it for the process's architecture with 'cc -shared -fPIC'" },
	{ HR_NOT_FOUND, PROFATTACH_FAILED, "no such profiler or recording is attached",
	  "'profattach status PID' lists what is attached" },
	{ HR_TIMED_OUT, PROFATTACH_TIMED_OUT, "the agent ran out of time",
	  "another profiler may be busy; try a longer --timeout" },
};

bool fail_result(uint32_t result, const char *text, struct profattach_error *err)
{
	for (size_t i = 0; i < COUNT_OF(meanings); i++)
		if (meanings[i].result == result)
			return fail(err, meanings[i].cause, 0, meanings[i].remedy, "%s",
				    text ? text : meanings[i].text);
	return fail(err, PROFATTACH_FAILED, 0, SAME_RELEASE, "the agent refused (0x%08X): %s",
		    result, text ? text : "this trigger does not know that result");
}
