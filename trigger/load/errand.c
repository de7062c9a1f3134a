// Writes the scripts that load the agent. Any new system call here belongs in calls_x86_64.c.
#include "trigger/load/errand.h"

#include "common/clock.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>

#define GIB (UINT64_C(1) << 30)
#define POLL_NS (50 * NS_PER_US)

enum {
	PAGE = 4096,
	POLLS_FOR_A_SECOND = 10000, // Each takes the thread's timer slack as well.
	POLLS_WHILE_BORROWED = 500
};

struct writer {
	struct program *program;
	struct errand *errand;
	struct script script;
	const char *missing; // A function that the C library lacks.
	int loaded, done;    // Labels.
};

#define AT(member) MAILBOX_AT(writer->errand, member)
#define CALL(...) SCRIPT_CALL(&writer->script, __VA_ARGS__)

static uint64_t function(struct writer *writer, const char *name)
{
	uint64_t address = image_symbol(writer->program->libc, name).start;
	if (!address)
		writer->missing = name;
	return address;
}

static uint64_t text(struct writer *writer, const char *value)
{
	uint64_t address = writer->errand->mailbox + writer->errand->contents.size;
	bytes_append(&writer->errand->contents, value, strlen(value) + 1);
	return address;
}

// Waits until the trigger's answer is no longer `answer`. Another process cannot wake a thread
// from private memory, so this polls.
static void wait_past(const struct errand *errand, struct script *script, enum errand_answer answer)
{
	int again = script_label(script);
	script_mark(script, again);
	struct step *wait = SCRIPT_CALL(script, SYS_futex, MAILBOX_AT(errand, answer),
					FUTEX_WAIT_PRIVATE, answer, MAILBOX_AT(errand, poll_time));
	step_jump(wait, IF_NOT(-EAGAIN), again);
	wait->budget = POLLS_FOR_A_SECOND;
}

// Waits while the word is mapped and holds `value`, with a zeroed struct timespec at `time`. A
// timed futex wait or a sleep could make the kernel forget how to resume the thread's own call.
static void borrowed_wait(const struct stub *stub, struct script *script, uint64_t word,
			  uint32_t value, uint64_t time, int polls)
{
	int again = script_label(script), over = script_label(script);
	script_mark(script, again);
	// This moves no waiter, and only compares.
	step_jump(
		SCRIPT_CALL(script, SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, value),
		IF_SYSCALL_FAILED, over);
	script_store(script, stub, time + offsetof(struct timespec, tv_nsec), POLL_NS);
	SCRIPT_CALL(script, SYS_ppoll, 0, 0, time);
	script_goto(script, stub, again)->budget = polls;
	script_mark(script, over);
}

static void library_open(struct writer *writer, uint64_t path, int flags)
{
	CALL(function(writer, "dlopen"), path, RTLD_NOW | flags)->store = AT(handle);
}

// Goes on to the next step only when the library did not load.
static void library_check(struct writer *writer)
{
	step_jump(script_load(&writer->script, &writer->errand->stub, AT(handle)), IF_NOT(0),
		  writer->loaded);
}

// Jumps to `failed`, with nothing left open, unless `create` gave a file that took all the bytes.
static void file_fill(struct writer *writer, struct step *create, int failed, int unwritten)
{
	create->store = AT(fd);
	step_jump(create, IF_SYSCALL_FAILED, failed);
	size_t size = writer->errand->library_size;
	struct step *write = CALL(SYS_write, AT(fd), AT(scratch), size);
	write->indirect = ARGUMENT(1) | ARGUMENT(2);
	step_jump(write, IF_NOT(size), unwritten);
}

// The path names this thread, so that it matches no library from before, and leads nowhere once
// the thread has ended: a debugger would open whatever /proc/self/fd/N is in its own process.
static void load_from_memory(struct writer *writer)
{
	int next = script_label(&writer->script), close = script_label(&writer->script);
	struct mailbox *mailbox = NULL;
	step_jump(CALL(SYS_readlink, text(writer, "/proc/thread-self"), AT(thread_folder),
		       sizeof(mailbox->thread_folder) - 1),
		  IF_SYSCALL_FAILED, next);
	file_fill(writer, CALL(SYS_memfd_create, text(writer, AGENT_FILE_STEM ".so"), MFD_CLOEXEC),
		  next, close);
	CALL(function(writer, "snprintf"), AT(path), sizeof(mailbox->path),
	     text(writer, "/proc/%s/fd/%d"), AT(thread_folder), AT(fd))
		->indirect = ARGUMENT(5);
	library_open(writer, AT(path), 0);
	script_mark(&writer->script, close);
	CALL(SYS_close, AT(fd))->indirect = ARGUMENT(1);
	library_check(writer);
	script_mark(&writer->script, next);
}

static void load_from_folder(struct writer *writer, const char *folder)
{
	int next = script_label(&writer->script), close = script_label(&writer->script);
	char name[PATH_MAX];
	(void)snprintf(name, sizeof(name), "%s/" AGENT_FILE_STEM "-%016" PRIx64 ".so", folder,
		       writer->errand->token);
	uint64_t path = text(writer, name);
	file_fill(writer,
		  CALL(SYS_openat, (uint64_t)AT_FDCWD, path,
		       O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500),
		  next, close);
	library_open(writer, path, 0);
	script_mark(&writer->script, close);
	CALL(SYS_unlink, path);
	CALL(SYS_close, AT(fd))->indirect = ARGUMENT(1);
	library_check(writer);
	script_mark(&writer->script, next);
}

static void load(struct writer *writer)
{
	static const char *const folders[] = { "/tmp", "/dev/shm", "/var/tmp", "", "." };
	const struct errand *errand = writer->errand;
	if (errand->source == SOURCE_COPY) {
		load_from_memory(writer);
		for (size_t i = 0; i < COUNT_OF(folders); i++)
			load_from_folder(writer, folders[i]);
		return;
	}
	bool mapped = errand->source == SOURCE_MAPPED;
	library_open(writer, text(writer, mapped ? AGENT_FILE_STEM ".so" : errand->path),
		     mapped ? RTLD_NOLOAD : 0);
	library_check(writer);
}

static void thread_script_write(struct writer *writer)
{
	struct script *script = &writer->script;
	const struct errand *errand = writer->errand;
	const struct stub *stub = &errand->stub;
	int failed = script_label(script);
	writer->loaded = script_label(script);
	writer->done = script_label(script);

	CALL(SYS_prctl, PR_SET_NAME, text(writer, "profattach-load"));
	CALL(function(writer, "pthread_self"))->store = AT(handle);
	CALL(function(writer, "pthread_detach"), AT(handle))->indirect = ARGUMENT(1);
	script_store(script, stub, AT(handle), 0);
	if (!errand->alone && errand->source != SOURCE_MAPPED) {
		// A child forked during dlopen would get half a library, so forks wait at a gate.
		// It is set up only once the loader's lock has been free: its holder may fork.
		CALL(function(writer, "dlopen"), 0, RTLD_LAZY);
		CALL(function(writer, "__register_atfork"), stub->gate);
	}
	script_store(script, stub, AT(state), ERRAND_ASKING);
	wait_past(errand, script, ANSWER_NONE);
	step_jump(script_load(script, stub, AT(answer)), IF_NOT(ANSWER_GO), writer->done);
	load(writer);

	script_mark(script, failed);
	struct step *step = CALL(function(writer, "dlerror"));
	step->store = AT(scratch);
	step_jump(step, IF_EQUAL(0), writer->done);
	CALL(function(writer, "snprintf"), AT(message), sizeof(((struct mailbox *)0)->message),
	     text(writer, "%s"), AT(scratch))
		->indirect = ARGUMENT(4);
	script_goto(script, stub, writer->done);

	script_mark(script, writer->loaded);
	step = CALL(function(writer, "dlsym"), AT(handle), text(writer, "profattach_agent_start"));
	step->indirect = ARGUMENT(1);
	step->store = AT(start);
	step_jump(step, IF_EQUAL(0), failed);
	int again = script_label(script);
	script_mark(script, again);
	step = CALL(AT(start));
	step->indirect = ARGUMENT(0);
	step->mask = UINT32_MAX;
	step->store = AT(result);
	// The agent may be in the middle of ending its threads.
	step_jump(step, IF_NOT(EAGAIN), writer->done);
	CALL(SYS_nanosleep, AT(poll_time));
	script_goto(script, stub, again)->budget = POLLS_WHILE_BORROWED;

	script_mark(script, writer->done);
	script_store(script, stub, AT(gate), 0);
	CALL(SYS_futex, AT(gate), FUTEX_WAKE_PRIVATE, INT_MAX);
	script_store(script, stub, AT(state), ERRAND_DONE);
	wait_past(errand, script, ANSWER_NONE);
	wait_past(errand, script, ANSWER_GO);
}

// The trigger chooses the address, so that it need not stop the thread again to learn it. The
// middle of the widest gap is where neither the heap nor the other mappings are about to grow.
static uint64_t address_choose(const struct maps *maps, uint64_t random)
{
	struct range widest = { 0 }, gap = { 0 };
	FOR_EACH (const struct mapping, mapping, &maps->mappings) {
		gap.end = mapping->start;
		if (gap.start && mapping->start < INT64_MAX && range_size(gap) > range_size(widest))
			widest = gap;
		gap.start = mapping->end;
	}
	return (widest.start + range_size(widest) / 2 + random % GIB) / PAGE * PAGE;
}

bool errand_prepare(struct program *program, struct errand *errand, struct profattach_error *err)
{
	if (getrandom(&errand->token, sizeof(errand->token), GRND_INSECURE) < 0)
		return fail_system(err, "get random bytes");
	errand->mailbox = address_choose(&program->maps, errand->token);
	struct bytes *contents = &errand->contents;
	contents->size = 0;
	(void)bytes_extend(contents, sizeof(struct mailbox));
	struct writer writer = { .program = program, .errand = errand };
	errand->errno_location = function(&writer, "__errno_location");
	errand->pthread_create = function(&writer, "pthread_create");
	thread_script_write(&writer);
	if (writer.missing)
		return fail(err, PROFATTACH_UNSUPPORTED, 0, "use 'perf', " OR_USE_RUN,
			    "the C library of process %d has no %s", program->process->pid,
			    writer.missing);

	(void)bytes_extend(contents, -contents->size % sizeof(uint64_t));
	uint64_t script = errand->mailbox + contents->size;
	bytes_append(contents, writer.script.steps, script_finish(&writer.script));
	if (contents->failed)
		return fail_memory(err);
	errand->library = errand->mailbox + roundup(contents->size, PAGE);
	errand->size = errand->library - errand->mailbox +
		       (errand->source == SOURCE_COPY ? errand->library_size : 0);
	bool needs_trigger =
		errand->source == SOURCE_COPY || (errand->source == SOURCE_PATH && !errand->alone);
	*BYTES_ITEMS(struct mailbox, contents) = (struct mailbox){
		.size = errand->size,
		.script = script,
		.token = errand->token,
		.answer = needs_trigger ? ANSWER_NONE : ANSWER_GO,
		.gate = GATE_CLOSED,
		.scratch = errand->library,
		.poll_time = clock_timespec(POLL_NS),
		.wait_time = clock_timespec(2 * NS_PER_S),
	};
	return true;
}

void errand_script_launch(const struct errand *errand, uint64_t contents, uint64_t scratch,
			  bool resumes_timed, struct script *script)
{
	const struct stub *stub = &errand->stub;
	uint64_t errno_address = scratch, errno_before = scratch + sizeof(uint64_t);
	uint64_t time = errno_before + sizeof(uint64_t);
	int started = script_label(script), restore = script_label(script);
	SCRIPT_CALL(script, errand->errno_location)->store = errno_address;
	SCRIPT_CALL(script, stub->copy, errno_before, errno_address, sizeof(int))->indirect =
		ARGUMENT(2);
	step_jump(SCRIPT_CALL(script, SYS_mmap, errand->mailbox, errand->size,
			      PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, UINT64_MAX),
		  IF_NOT(errand->mailbox), restore);
	SCRIPT_CALL(script, SYS_madvise, errand->mailbox, errand->size, MADV_DONTFORK);
	SCRIPT_CALL(script, stub->copy, errand->mailbox, contents, errand->contents.size);

	// The new thread may have removed the mailbox by the time that this returns, so both of
	// its outputs go over the contents on the stack, which are no longer needed.
	struct step *create = SCRIPT_CALL(script, errand->pthread_create, contents, 0, stub->thread,
					  errand->mailbox);
	create->mask = UINT32_MAX;
	create->store = contents;
	step_jump(create, IF_EQUAL(0), started);
	script_load(script, stub, contents)->store = MAILBOX_AT(errand, result);
	script_store(script, stub, MAILBOX_AT(errand, state), ERRAND_NO_THREAD);
	for (enum errand_answer answer = ANSWER_NONE; answer < ANSWER_LEAVE; answer++)
		borrowed_wait(stub, script, MAILBOX_AT(errand, answer), answer, time,
			      POLLS_WHILE_BORROWED);
	SCRIPT_CALL(script, SYS_munmap, errand->mailbox, errand->size);

	script_mark(script, started);
	// A program with one thread may rightly count on its descriptor numbers, and on an
	// allocator without locks.
	if (errand->alone && !resumes_timed)
		SCRIPT_CALL(script, SYS_futex, MAILBOX_AT(errand, gate), FUTEX_WAIT_PRIVATE,
			    GATE_CLOSED, MAILBOX_AT(errand, wait_time));
	else if (errand->alone)
		borrowed_wait(stub, script, MAILBOX_AT(errand, gate), GATE_CLOSED, time,
			      2 * POLLS_FOR_A_SECOND);
	script_mark(script, restore);
	SCRIPT_CALL(script, stub->copy, errno_address, errno_before, sizeof(int))->indirect =
		ARGUMENT(1);
}
