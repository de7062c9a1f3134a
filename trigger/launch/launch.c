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
static bool is_dotnet(const struct launch_options *options)
{
	const char *program = options->argv[0], *folders = getenv("PATH");
	if (program[0] == '/' || !folders)
		return dotnet_is_program(program);
	if (strchr(program, '/'))
		folders = options->folder ? options->folder : ".";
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

static bool native_prepare(const struct launch_options *options, struct launch *launch,
			   struct environment *environment, struct profattach_error *err)
{
	return (!options->recording || recorder_check(options->recording, err)) &&
	       gate_open(&launch->gate, options->hold_ns, err) &&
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

static bool dotnet_prepare(const struct launch_options *options, struct launch *launch,
			   struct environment *environment, struct profattach_error *err)
{
	if (!options->recording)
		return fail(err, PROFATTACH_UNSUPPORTED, 0,
			    "launch it for a recording, or as native",
			    "a .NET runtime is held at its start only for a recording");
	struct record_options alone = without_children(options->recording);
	return dotnet_port_create(&alone, environment_get(environment, DOTNET_PORTS), &launch->port,
				  err) &&
	       environment_put(environment, dotnet_port_variable(launch->port), err);
}

// Returns 0 or an errno value.
static int spawn(const struct launch_options *options, char **environment, pid_t *pid_out)
{
	SCOPED(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
	SCOPED(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	(void)posix_spawn_file_actions_init(&actions);
	// The mask of whichever thread happens to call is nothing to pass on.
	(void)posix_spawnattr_init(&attributes);
	int error = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	for (int fd = 0; fd < (int)COUNT_OF(options->streams); fd++)
		if (!error && options->streams[fd])
			error = posix_spawn_file_actions_adddup2(&actions, options->streams[fd],
								 fd);
	if (!error && options->folder)
		error = posix_spawn_file_actions_addchdir_np(&actions, options->folder);
	return error ? error
		     : posix_spawnp(pid_out, options->argv[0], &actions, &attributes, options->argv,
				    environment);
}

bool launch_start(const struct launch_options *options, struct launch *launch,
		  struct profattach_error *err)
{
	const char *program = options->argv[0];
	SCOPED_ENVIRONMENT struct environment environment = { 0 };
	const struct backend *backend = NULL;
	if ((options->runtime && !target_backend(options->runtime, &backend, err)) ||
	    !environment_create(&environment, options->environment ? options->environment : environ,
				err))
		return false;
	bool dotnet =
		backend ? backend == &dotnet_backend : options->recording && is_dotnet(options);
	if (!(dotnet ? dotnet_prepare : native_prepare)(options, launch, &environment, err))
		return false;
	int error = spawn(options, environment_entries(&environment), &launch->pid);
	if (error)
		return fail_to_start(program, error, err);
	if (launch->port)
		dotnet_port_expect(launch->port);
	if (process_open(launch->pid, &launch->process, err))
		return true;
	return err->cause == PROFATTACH_NO_PROCESS ? fail_unrecorded(program, err) : false;
}

bool launch_record(struct launch *launch, const struct record_options *options, struct sink sink,
		   const struct operation *operation, struct record_result *result_out,
		   struct profattach_error *err)
{
	struct record_options alone = without_children(options);
	if (launch->port && options->children)
		operation_notice(operation,
				 "a .NET trace holds one process, so children are not recorded");
	if (launch->port)
		return dotnet_port_record(launch->port, &launch->process, &alone, sink, operation,
					  result_out, err);
	bool recorded = recorder_run(&launch->process, &launch->gate, options, sink, operation,
				     result_out, err);
	gate_close(&launch->gate);
	return recorded;
}

void launch_release(struct launch *launch)
{
	dotnet_port_release(&launch->port);
	launch->port = NULL;
	gate_close(&launch->gate);
	process_close(&launch->process);
}
