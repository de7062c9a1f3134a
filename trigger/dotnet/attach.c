// Asks a .NET runtime to load a CLR profiler, from a copy when it cannot see the library itself.
#include "common/clock.h"
#include "trigger/dotnet/channel.h"
#include "trigger/dotnet/profilers.h"
#include "trigger/dotnet/runtime.h"

#include <bsd/stdlib.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistr.h>

#define STILL_STARTING 0x8013135bU
#define NOT_LOADED 0x8007007eU
#define RETRY_NS (10 * NS_PER_MS)

struct library {
	char path[PATH_MAX]; // For the process.
	int fd;		     // Our view of it, or -1 when only the process has it.
	bool visible;	     // `path` is the same file for the process.
	int staged_in;	     // The folder that holds a copy, or -1.
};

static void library_release(struct library *library)
{
	// A loaded library needs its name no more.
	if (library->staged_in >= 0)
		(void)unlinkat(library->staged_in, basename(library->path), 0);
	fd_release(&library->staged_in);
	fd_release(&library->fd);
}

static bool is_utf8(const char *text)
{
	return !u8_check((const uint8_t *)text, strlen(text));
}

// The runtime keeps the loader's own text to itself, so what can be told from the file is told
// here.
static bool check_kind(const struct process *process, int fd, const char *name,
		       struct profattach_error *err)
{
	// Both classes of ELF header start alike.
	Elf32_Ehdr library, program;
	if (pread(fd, &library, sizeof(library), 0) != sizeof(library) ||
	    memcmp(library.e_ident, ELFMAG, SELFMAG) != 0 || library.e_type != ET_DYN)
		return fail(err, PROFATTACH_PROFILER_FAILED, 0,
			    "give a native library, built with 'cc -shared -fPIC'",
			    "'%s' is not a shared library", name);
	SCOPED_FD int program_fd = openat(process->live_fd, "exe", O_RDONLY | O_CLOEXEC);
	if (program_fd >= 0 && pread(program_fd, &program, sizeof(program), 0) == sizeof(program) &&
	    (program.e_machine != library.e_machine ||
	     program.e_ident[EI_CLASS] != library.e_ident[EI_CLASS]))
		return fail(err, PROFATTACH_PROFILER_FAILED, 0,
			    "build the profiler for the architecture of the program",
			    "'%s' is built for another architecture than process %d", name,
			    process->pid);
	return true;
}

static bool library_find(const struct process *process, const char *name, struct library *library,
			 struct profattach_error *err)
{
	if (realpath(name, library->path))
		library->fd = open(library->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	else
		(void)snprintf(library->path, sizeof(library->path), "%s", name);
	int open_errno = errno;
	SCOPED_FD int inner = *library->path == '/' && is_utf8(library->path)
				      ? process_open_path(process, library->path, O_PATH)
				      : -1;
	if (library->fd < 0) {
		// It may be a path inside the process's container.
		library->visible = true;
		return inner >= 0 ||
		       fail(err, PROFATTACH_PROFILER_FAILED, open_errno,
			    "check the path of the library", "cannot open '%s'", name);
	}
	struct stat ours, theirs;
	library->visible = inner >= 0 && fstat(inner, &theirs) == 0 &&
			   fstat(library->fd, &ours) == 0 && ours.st_dev == theirs.st_dev &&
			   ours.st_ino == theirs.st_ino;
	return check_kind(process, library->fd, name, err);
}

// The process chose the folder, so the file is made with its rights and not ours. Only this
// thread's ids change.
static int create_as(const struct process *process, int folder_fd, const char *name)
{
	gid_t own_gid = (gid_t)setfsgid(process->gid);
	uid_t own_uid = (uid_t)setfsuid(process->uid);
	int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
	(void)setfsuid(own_uid);
	(void)setfsgid(own_gid);
	return fd;
}

static bool library_stage(const struct process *process, struct library *library,
			  struct profattach_error *err)
{
	char folder[PATH_MAX], name[NAME_MAX + 1];
	runtime_temporary_folder(process, folder);
	const char *own_name = basename(library->path);
	(void)snprintf(name, sizeof(name), STAGED_PREFIX "%0*x-%.200s", STAGED_TAG_LENGTH,
		       arc4random(), is_utf8(own_name) ? own_name : "profiler.so");
	SCOPED_FD int folder_fd = runtime_open_path(process, folder);
	SCOPED_FD int copy = folder_fd < 0 ? -1 : create_as(process, folder_fd, name);
	ssize_t sent = -1;
	if (copy >= 0) {
		library->staged_in = fd_take(&folder_fd);
		(void)snprintf(library->path, sizeof(library->path), "%s/%s", folder, name);
		off_t offset = 0;
		while ((sent = sendfile(copy, library->fd, &offset, INT_MAX)) > 0)
			;
	}
	if (sent < 0)
		return fail(
			err, PROFATTACH_PROFILER_FAILED, errno,
			"put the library where the process can read it, and give its path there",
			"process %d cannot see the library, and a copy cannot be put in its '%s'",
			process->pid, folder);
	return true;
}

static bool request(const struct process *process, const struct attach_options *options,
		    const char *path, const struct operation *operation, uint32_t *refusal_out,
		    struct profattach_error *err)
{
	const struct channel channel = { process, -1 };
	for (;;) {
		// The runtime may wait this long for a background collection to end.
		uint64_t now_ns = clock_now_ns();
		uint64_t left_ms = operation->deadline_ns > now_ns
					   ? (operation->deadline_ns - now_ns) / NS_PER_MS
					   : 0;
		SCOPED_BYTES struct bytes payload = { 0 };
		BYTES_APPEND(&payload, uint32_t,
			     left_ms < INT32_MAX ? (uint32_t)left_ms : INT32_MAX);
		bytes_append(&payload, &options->id, sizeof(options->id));
		ipc_append_string(&payload, path);
		BYTES_APPEND(&payload, uint32_t, (uint32_t)options->data_size);
		size_t room = IPC_MESSAGE_MAX - IPC_HEADER_SIZE - payload.size;
		if (options->data_size > room)
			return fail(
				err, PROFATTACH_BAD_ARGUMENT, 0,
				"put the data in a file, and pass the profiler its path",
				"the data is %zu bytes, but a .NET request holds %d in all, which "
				"leaves %zu for data",
				options->data_size, IPC_MESSAGE_MAX, room);
		bytes_append(&payload, options->data, options->data_size);

		SCOPED_REPLY struct ipc_reply reply = { 0 };
		if (!channel_call(&channel, IPC_ATTACH_PROFILER, &payload, operation, &reply, NULL,
				  err))
			return false;
		*refusal_out = reply.refusal;
		if (reply.refusal != STILL_STARTING)
			return true;
		if (!operation_pause(operation, RETRY_NS, "the .NET runtime to finish starting",
				     err))
			return false;
	}
}

static bool fail_refused(const struct attach_options *options, uint32_t refusal,
			 struct profattach_error *err)
{
	static const char ask[] = "see the profiler's own documentation or log";
	static const struct refusal {
		uint32_t hresult;
		const char *words, *remedy;
	} known[] = {
		{ NOT_LOADED, "the process could not load it, or a library that it needs",
		  "check it with 'ldd -r' where the process runs, and that its folder is not "
		  "mounted noexec" },
		{ 0x8007007f, "it is not a CLR profiler, as it does not export DllGetClassObject",
		  "a .NET process takes CLR profilers, not ones written for "
		  "profattach/profiler.h" },
		{ 0x80040111, "it has no profiler with that GUID",
		  "give the profiler's CLSID with --id" },
		{ 0x80004002, "it does not implement ICorProfilerCallback2", ask },
		{ 0x80131368, "it does not support being attached to a running process",
		  "load it at start-up, with CORECLR_ENABLE_PROFILING=1" },
		{ 0x8013136a, "a profiler is already attached, and .NET takes only one",
		  "have that one detach itself, or restart the program" },
		{ 0x80131367, "another profiler is still detaching", "try again in a few seconds" },
		{ 0x80131375, "it chose not to profile this process", ask },
		{ 0x80131376, "it cannot be attached while concurrent garbage collection is on",
		  "restart the program with DOTNET_gcConcurrent=0" },
		{ 0x80131379, "a background garbage collection did not end in time",
		  "try a longer --timeout" },
		{ 0x80004005, "it failed, or does not know that GUID", ask },
		{ 0x80070057, "it rejected an argument, such as its data", ask },
		{ 0, "it returned an error of its own", ask },
	};
	if (ipc_is_about_runtime(refusal))
		return ipc_fail_refused(refusal, "attach a profiler", err);
	const struct refusal *match = known;
	while (match->hresult && match->hresult != refusal)
		match++;
	char id[GUID_TEXT_SIZE];
	guid_format(&options->id, id);
	return fail(err, PROFATTACH_PROFILER_FAILED, 0, match->remedy,
		    "cannot attach '%s' as {%s}: %s (0x%08X)", options->library, id, match->words,
		    refusal);
}

bool dotnet_attach(const struct target *target, const struct attach_options *options,
		   const struct operation *operation, struct profattach_error *err)
{
	const struct process *process = &target->process;
	if (guid_is_zero(&options->id))
		return fail(
			err, PROFATTACH_BAD_ARGUMENT, 0,
			"add --id with the profiler's CLSID, the one that goes in CORECLR_PROFILER",
			"process %d runs on .NET, which picks a profiler in a library by its GUID",
			process->pid);
	if (options->protocol_v1)
		return fail(err, PROFATTACH_BAD_ARGUMENT, 0, "leave --protocol out",
			    "process %d runs on .NET, which has one attach message only",
			    process->pid);

	SCOPED(library_release) struct library library = { .fd = -1, .staged_in = -1 };
	const struct channel channel = { process, -1 };
	SCOPED_REPLY struct ipc_reply reply = { 0 };
	// Nothing is copied for a runtime that cannot be reached.
	if (!library_find(process, options->library, &library, err) ||
	    !channel_call(&channel, IPC_PROCESS_INFO_2, NULL, operation, &reply, NULL, err))
		return false;
	uint32_t refusal = NOT_LOADED;
	if (library.visible && !request(process, options, library.path, operation, &refusal, err))
		return false;
	bool may_be_unreadable = library.fd >= 0 && process->uid != geteuid();
	if (refusal == NOT_LOADED && (!library.visible || may_be_unreadable)) {
		if (!library_stage(process, &library, err) ||
		    !request(process, options, library.path, operation, &refusal, err))
			return false;
		if (!refusal)
			operation_notice(operation,
					 "process %d cannot read '%s', so it loaded a copy",
					 process->pid, options->library);
	}
	return !refusal || fail_refused(options, refusal, err);
}
