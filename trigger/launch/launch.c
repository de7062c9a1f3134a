// Spawns a program for a recording.
#include "trigger/launch/launch.h"

#include "trigger/dotnet/dotnet.h"
#include "trigger/dotnet/launch.h"
#include "trigger/launch/environment.h"
#include "trigger/native/recorder.h"

#include <spawn.h>

bool fail_to_start(const char *program, int os_errno, struct profattach_error *err)
{
	return fail(err, os_errno == EACCES ? PROFATTACH_NOT_PERMITTED : PROFATTACH_FAILED,
		    os_errno, "check the command; a program in this folder is written ./NAME",
		    "cannot run '%s'", program);
}

// Looks where posix_spawnp will.
static bool is_dotnet(const char *program)
{
	const char *folders = getenv("PATH");
	if (strchr(program, '/') || !folders)
		return dotnet_is_program(program);
	for (size_t length; *folders; folders += length + (folders[length] == ':')) {
		char path[PATH_MAX];
		length = strcspn(folders, ":");
		(void)snprintf(path, sizeof(path), "%.*s/%s", length ? (int)length : 1,
			       length ? folders : ".", program);
		if (access(path, X_OK) == 0)
			return dotnet_is_program(path);
	}
	return false;
}

static bool native_prepare(const struct record_options *options, const struct operation *operation,
			   struct launch *launch, struct environment *environment,
			   struct profattach_error *err)
{
	return recorder_check(options, err) &&
	       gate_open(&launch->gate, 2 * operation->timeout_ns, err) &&
	       environment_preload(environment, err) &&
	       environment_put(environment, launch->gate.variable, err);
}

// Descendants are the default for a command, so that .NET cannot follow them is no error.
static struct record_options without_children(const struct record_options *options)
{
	struct record_options alone = *options;
	alone.children = false;
	return alone;
}

static bool dotnet_prepare(const struct record_options *options, struct launch *launch,
			   struct environment *environment, struct profattach_error *err)
{
	struct record_options alone = without_children(options);
	return dotnet_port_create(&alone, &launch->port, err) &&
	       environment_put(environment, dotnet_port_variable(launch->port), err);
}

bool launch_for_recording(char *const *argv, const char *runtime,
			  const struct record_options *options, const struct operation *operation,
			  struct launch *launch, struct profattach_error *err)
{
	SCOPED_ENVIRONMENT struct environment environment = { 0 };
	const struct backend *backend = NULL;
	if ((runtime && !target_backend(runtime, &backend, err)) ||
	    !environment_create(&environment, environ, err))
		return false;
	if ((backend ? backend == &dotnet_backend : is_dotnet(argv[0]))
		    ? !dotnet_prepare(options, launch, &environment, err)
		    : !native_prepare(options, operation, launch, &environment, err))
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
	struct record_options alone = without_children(options);
	if (launch->port)
		return dotnet_port_record(launch->port, &launch->process, &alone, sink, operation,
					  result_out, err);
	return recorder_run(&launch->process, &launch->gate, options, sink, operation, result_out,
			    err);
}

void launch_release(struct launch *launch)
{
	dotnet_port_release(&launch->port);
	launch->port = NULL;
	gate_close(&launch->gate);
	process_close(&launch->process);
}
