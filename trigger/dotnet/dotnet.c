// Tells .NET processes from others, and answers the requests that take one exchange or none.
#include "trigger/dotnet/dotnet.h"

#include "trigger/dotnet/profilers.h"
#include "trigger/dotnet/runtime.h"
#include "trigger/dotnet/session.h"

#include <fcntl.h>
#include <sys/stat.h>

static bool maps_runtime(const struct maps *maps)
{
	static const char *const files[] = {
		"libcoreclr.so",
		"memfd:doublemapper", // Compiled code, also in a single-file program.
		"libhostfxr.so",      // A process that is starting has one of these two first.
		"dotnet",
	};
	FOR_EACH (const struct mapping, mapping, &maps->mappings) {
		if (!mapping->executable)
			continue;
		const char *name = basename(mapping->path);
		for (size_t i = 0; i < COUNT_OF(files); i++)
			if (strcmp(name, files[i]) == 0)
				return true;
	}
	return false;
}

static bool has_usual_socket(const struct process *process)
{
	SCOPED_FD int fd = runtime_open_usual_socket(process);
	struct stat file;
	return fd >= 0 && fstat(fd, &file) == 0 && S_ISSOCK(file.st_mode);
}

static bool matches(const struct target *target)
{
	enum {
		// A task folder has two links and one a thread. Any runtime that listens has a main
		// thread, a finalizer and a diagnostic server, which spares most processes the
		// search.
		TASK_LINKS_MIN = 2 + 3
	};
	if (maps_runtime(&target->maps))
		return true;
	// A NativeAOT program has the runtime in its own file.
	struct stat tasks;
	return fstatat(target->process.dir_fd, "task", &tasks, 0) == 0 &&
	       tasks.st_nlink >= TASK_LINKS_MIN && has_usual_socket(&target->process);
}

static bool listens(const struct target *target)
{
	if (has_usual_socket(&target->process))
		return true;
	char path[PATH_MAX];
	SCOPED_FD int fd = runtime_find_bound_socket(&target->process, path)
				   ? runtime_open_path(&target->process, path)
				   : -1;
	return fd >= 0;
}

// Runtimes before .NET 6 do not tell their version, but the shared ones are in a folder named by
// it.
static void version_from_folder(const struct maps *maps, char version_out[VERSION_TEXT_SIZE])
{
	static const char parent[] = "/Microsoft.NETCore.App/";
	const struct mapping *runtime = maps_named(maps, "libcoreclr.so");
	const char *folder = runtime ? strstr(runtime->path, parent) : NULL;
	folder = folder ? folder + strlen(parent) : "";
	(void)snprintf(version_out, VERSION_TEXT_SIZE, "%.*s", (int)strcspn(folder, "/"), folder);
}

static bool version(const struct target *target, const struct operation *operation,
		    struct target_version *version_out, struct profattach_error *err)
{
	SCOPED_REPLY struct ipc_reply reply = { 0 };
	if (!channel_call(&(struct channel){ &target->process, -1 }, IPC_PROCESS_INFO_2, NULL,
			  operation, &reply, NULL, err))
		return false;
	*version_out = (struct target_version){ .runtime_name = ".NET" };
	if (reply.refusal == IPC_UNKNOWN_COMMAND) {
		version_from_folder(&target->maps, version_out->runtime_version);
		return true;
	}
	return reply.refusal ? ipc_fail_refused(reply.refusal, "tell its version", err)
			     : ipc_parse_version(&reply, version_out->runtime_version,
						 sizeof(version_out->runtime_version), err);
}

static bool status(const struct target *target, const struct operation *operation,
		   struct bytes *lines_out, struct profattach_error *err)
{
	struct target_version unused;
	if (!version(target, operation, &unused, err))
		return false;
	dotnet_list_profilers(target, lines_out);
	operation_notice(operation, ".NET does not tell which providers and recordings it has");
	return !lines_out->failed || fail_memory(err);
}

static bool detach(const struct target *target, const char *name, const struct operation *operation,
		   struct bytes *names_out, struct profattach_error *err)
{
	(void)name;
	(void)operation;
	(void)names_out;
	return fail(err, PROFATTACH_UNSUPPORTED, 0,
		    "a CLR profiler leaves by calling RequestProfilerDetach itself; to end a "
		    "recording, send its 'profattach record' Ctrl+C or SIGTERM",
		    "process %d runs on .NET, where nothing can be detached from outside",
		    target->process.pid);
}

static bool record(const struct target *target, const struct record_options *options,
		   struct sink sink, const struct operation *operation,
		   struct record_result *result_out, struct profattach_error *err)
{
	const struct channel channel = { &target->process, -1 };
	SCOPED_SESSION struct session session = SESSION_NONE;
	return session_start(&channel, options, operation, &session, err) &&
	       session_record(&session, options, sink, operation, result_out, err);
}

const struct backend dotnet_backend = {
	.runtime = ".NET",
	.matches = matches,
	.listens = listens,
	.version = version,
	.status = status,
	.attach = dotnet_attach,
	.detach = detach,
	.record = record,
};
