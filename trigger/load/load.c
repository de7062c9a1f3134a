// Loads the agent: checks, choice of a source, then an errand in the process.
#include "trigger/load/load.h"

#include "common/clock.h"
#include "trigger/load/follow.h"
#include "trigger/load/seccomp.h"
#include "trigger/load/tracer.h"
#include "trigger/process/checks.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
	AGENT_SIZE_MAX = 256 << 20,
	YAMA_NO_ATTACH = 3,
	ENDING_LOOKS = 5000,
	TRACED_LOOKS = 20, // A millisecond apart.
	PROGRAMS_MAX = 8   // That a process may pass through during one load.
};

struct load {
	const struct process *process;
	const struct operation *operation;
	const char *agent_path; // NULL only checks the seccomp filter.
	pid_t caller;
	struct program program;
	enum errand_source source;
	bool alone; // As the last errand found it.
};

static bool consent_check(const struct process *process, const struct operation *operation,
			  struct profattach_error *err)
{
	(void)operation;
	SCOPED_FREE char *value = process_getenv(process, "PROFATTACH_DISABLE");
	return !value || strcmp(value, "1") != 0 ||
	       fail(err, PROFATTACH_NOT_PERMITTED, 0, "start the program without that variable",
		    "process %d was started with PROFATTACH_DISABLE=1", process->pid);
}

static bool yama_check(const struct process *process, const struct operation *operation,
		       struct profattach_error *err)
{
	(void)operation;
	int scope = yama_scope();
	// Opening this file takes the same right as ptrace.
	SCOPED_FD int memory = scope ? openat(process->live_fd, "mem", O_RDONLY | O_CLOEXEC) : -1;
	if (!scope || memory >= 0 || errno != EACCES ||
	    (scope < YAMA_NO_ATTACH && caller_is_capable(CAP_SYS_PTRACE)))
		return true;
	return fail(err, PROFATTACH_NOT_PERMITTED, 0,
		    scope < YAMA_NO_ATTACH
			    ? "run profattach as root with CAP_SYS_PTRACE, " OR_USE_RUN
			    : "reboot with a lower setting, " OR_USE_RUN,
		    "Yama does not let you trace process %d (kernel.yama.ptrace_scope is %d)",
		    process->pid, scope);
}

// Another trigger traces a thread only for a moment.
static bool tracer_check(const struct process *process, const struct operation *operation,
			 struct profattach_error *err)
{
	SCOPED_BYTES struct bytes status = { 0 };
	for (int looks = 1; process_read(process, "status", &status) &&
			    !thread_check_untraced(process, &status, err);
	     looks++)
		if (looks == TRACED_LOOKS ||
		    !operation_pause(operation, NS_PER_MS, "another tracer to let go", err))
			return false;
	return true;
}

static bool program_check(const struct process *process, const struct operation *operation,
			  struct profattach_error *err)
{
	SCOPED_PROGRAM struct program program = PROGRAM_NONE;
	struct stub stub;
	return program_open(process, operation, &program, err) && stub_place(&program, &stub, err);
}

// Only the part that gets mapped: the rest would take up the process's memory for nothing.
static bool library_read(const char *path, struct bytes *library, struct profattach_error *err)
{
	bool read = bytes_append_file(library, AT_FDCWD, path, AGENT_SIZE_MAX);
	Elf64_Ehdr *header = BYTES_ITEMS(Elf64_Ehdr, library);
	if (!read || library->size < sizeof(*header) || header->e_phoff != sizeof(*header) ||
	    header->e_phnum > (library->size - sizeof(*header)) / sizeof(Elf64_Phdr))
		return fail(err, PROFATTACH_FAILED, read ? ENOEXEC : errno,
			    "install profattach again", "cannot read the agent at %s", path);
	const Elf64_Phdr *segments = (const Elf64_Phdr *)(header + 1);
	size_t end = 0;
	for (size_t i = 0; i < header->e_phnum; i++)
		end = MAX(end, segments[i].p_offset + segments[i].p_filesz);
	library->size = MIN(library->size, end);
	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	return true;
}

static enum errand_source source_choose(const struct load *load)
{
	if (maps_named(&load->program.maps, AGENT_FILE_STEM) ||
	    maps_named(&load->program.maps, "memfd:" AGENT_FILE_STEM))
		return SOURCE_MAPPED;
	SCOPED_FD int inside = process_open_path(load->process, load->agent_path, O_PATH);
	struct stat theirs, ours;
	bool same = *load->agent_path == '/' && fstat(inside, &theirs) == 0 &&
		    stat(load->agent_path, &ours) == 0 && theirs.st_dev == ours.st_dev &&
		    theirs.st_ino == ours.st_ino;
	return same ? SOURCE_PATH : SOURCE_COPY;
}

static bool errand_run(struct load *load, struct launch *launch, struct mailbox *mailbox,
		       struct profattach_error *err)
{
	SCOPED_BYTES struct bytes library = { 0 };
	if (load->source == SOURCE_COPY && !library_read(load->agent_path, &library, err))
		return false;
	struct errand errand = { load->source, load->agent_path, library.size };
	launch->errand = &errand;
	bool ran = launch_errand(launch, err) && errand_follow(launch, &library, mailbox, err);
	launch->errand = NULL;
	load->alone = errand.alone;
	bytes_release(&errand.contents);
	return ran;
}

static bool outcome_check(const struct process *process, const struct mailbox *mailbox,
			  struct profattach_error *err)
{
	if (mailbox->result == ELIBBAD)
		return fail(
			err, PROFATTACH_UNSUPPORTED, 0, "use 'perf', or restart the program",
			"an earlier load ran out of memory, and left half an agent in process %d",
			process->pid);
	if (mailbox->result)
		return fail(err, PROFATTACH_FAILED, (int)mailbox->result,
			    "check its limits on threads and memory, and its seccomp filter",
			    "process %d cannot start the agent's threads", process->pid);
	return mailbox->start ||
	       fail(err, PROFATTACH_FAILED, 0,
		    "give it /proc, or a /tmp that it may write to and run code from, " OR_USE_RUN,
		    "process %d could not load the agent: %s", process->pid,
		    *mailbox->message ? mailbox->message : "it could not make a copy of the file");
}

// Until the last errand's thread has gone, the next would not see that the program has only one.
static void errand_end_wait(const struct load *load)
{
	struct profattach_error ignored;
	for (int looks = 0; looks < ENDING_LOOKS; looks++) {
		SCOPED_BYTES struct bytes tids = { 0 };
		if (!process_threads(load->process, &tids) || BYTES_COUNT(pid_t, &tids) == 1 ||
		    !operation_pause(load->operation, 100 * NS_PER_US, "", &ignored))
			return;
	}
}

static bool trace(void *context, struct profattach_error *err)
{
	struct load *load = context;
	SCOPED(judge_release) struct judge judge = { 0 };
	struct launch launch = { &load->program, &judge, .operation = load->operation,
				 .caller = load->caller };
	if (!stub_place(&load->program, &launch.stub, err))
		return false;
	judge_prepare(&judge, &load->program);
	if (!load->agent_path)
		return launch_errand(&launch, err);
	struct mailbox mailbox = { 0 };
	load->source = source_choose(load);
	if (!errand_run(load, &launch, &mailbox, err))
		return false;
	// Its user may not be able to read the file, or to run code from there.
	if (load->source == SOURCE_PATH && !mailbox.start && !mailbox.result) {
		load->source = SOURCE_COPY;
		if (load->alone)
			errand_end_wait(load);
		if (!errand_run(load, &launch, &mailbox, err))
			return false;
	}
	return outcome_check(load->process, &mailbox, err);
}

// Two triggers at once would load two agents. Only those who may trace can open this file.
static bool turn_wait(struct load *load, struct profattach_error *err)
{
	while (flock(load->program.memory_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		if (!operation_pause(load->operation, NS_PER_MS, "another load to finish", err))
			return false;
	return maps_read(load->process, &load->program.maps) ||
	       (errno_is_shortage() ? fail_system(err, "read /proc")
				    : fail_program_gone(&load->program, err));
}

static bool load_run(struct load *load, struct profattach_error *err)
{
	load->caller = getpid();
	load->program = PROGRAM_NONE;
	bool done = false, again = true;
	for (int i = 0; again && i < PROGRAMS_MAX; i++) {
		if (!program_open(load->process, load->operation, &load->program, err))
			break;
		done = consent_check(load->process, load->operation, err) && turn_wait(load, err) &&
		       tracer_check(load->process, load->operation, err) &&
		       tracer_run(trace, load, load->operation, err);
		again = !done && program_is_gone(&load->program);
	}
	program_close(&load->program);
	return done;
}

// The kernel shows a filter only while its thread is stopped.
static bool filter_check(const struct process *process, const struct operation *operation,
			 struct profattach_error *err)
{
	SCOPED_BYTES struct bytes status = { 0 };
	return !process_read(process, "status", &status) || !seccomp_applies(&status) ||
	       load_run(&(struct load){ process, operation }, err);
}

const struct load_check load_checks[LOAD_CHECK_COUNT] = {
	{ "consent", consent_check }, { "yama", yama_check },	   { "tracer", tracer_check },
	{ "program", program_check }, { "seccomp", filter_check },
};

bool agent_load(const struct process *process, const char *agent_path,
		const struct operation *operation, struct profattach_error *err)
{
	struct load load = { process, operation, agent_path };
	// The last three checks are part of the load itself.
	if (!process_check_access(process, err) || !process_check_running(process, err) ||
	    !consent_check(process, operation, err) || !yama_check(process, operation, err) ||
	    !load_run(&load, err))
		return false;
	operation_notice(operation, "%s process %d (%s) through ptrace",
			 load.source == SOURCE_MAPPED ? "restarted the agent in"
						      : "loaded the agent into",
			 process->pid, process->name);
	return true;
}
