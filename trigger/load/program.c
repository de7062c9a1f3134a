// Finds a process's dynamic loader, C library and allocators, or the reason that it has none.
#include "trigger/load/program.h"

#include "common/clock.h"
#include "trigger/process/checks.h"

#include <fcntl.h>
#include <link.h>

enum {
	GLIBC_MINOR_MIN = 35,
	LIBRARIES_MAX = 4096,
	FIRST_PAGE_SIZE = 4096
};

enum finding {
	READY,
	NOT_YET,
	REFUSED
};

bool program_read(const struct program *program, uint64_t address, void *data, size_t size)
{
	return pread(program->memory_fd, data, size, (off_t)address) == (ssize_t)size;
}

bool program_write(const struct program *program, uint64_t address, const void *data, size_t size)
{
	return pwrite(program->memory_fd, data, size, (off_t)address) == (ssize_t)size;
}

bool program_is_gone(const struct program *program)
{
	char byte;
	return !program_read(program, program->debug_record, &byte, 1);
}

struct image *program_image_at(struct program *program, uint64_t address)
{
	for (struct image *image = program->images; image; image = image->next)
		if (range_holds(image->span, address))
			return image;
	const struct mapping *first = BYTES_ITEMS(struct mapping, &program->maps.mappings);
	const struct mapping *mapping = maps_at(&program->maps, address);
	if (!mapping || !*mapping->path)
		return NULL;
	// In a small file, several segments begin in the first page.
	while (mapping->inode && mapping > first && mapping[-1].inode == mapping->inode &&
	       (mapping->offset || !mapping[-1].offset))
		mapping--;
	errno = 0;
	struct image *image = image_create(program->memory_fd, mapping->start);
	program->incomplete |= !image && errno_is_shortage();
	if (image && !range_holds(image->span, address)) {
		image_destroy(image);
		return NULL;
	}
	if (image) {
		image->next = program->images;
		program->images = image;
	}
	return image;
}

void program_close(struct program *program)
{
	for (struct image *image = program->images, *next; image; image = next) {
		next = image->next;
		image_destroy(image);
	}
	maps_release(&program->maps);
	fd_release(&program->memory_fd);
	*program = PROGRAM_NONE;
}

static bool is_go(struct image *executable)
{
	static const char note_name[4] = "Go";
	const void *page = image_bytes(executable, executable->span.start, FIRST_PAGE_SIZE);
	return page && memmem(page, FIRST_PAGE_SIZE, note_name, sizeof(note_name));
}

// The N of the newest symbol version, GLIBC_2.N, that the library defines.
static long glibc_minor(struct image *libc)
{
	static const char prefix[] = "\0GLIBC_2.";
	const char *at = image_bytes(libc, libc->names.start, range_size(libc->names));
	const char *end = at ? at + range_size(libc->names) : NULL;
	long newest = 0;
	while (at && !end[-1] &&
	       (at = memmem(at, (size_t)(end - at), prefix, sizeof(prefix) - 1))) {
		at += sizeof(prefix) - 1;
		long minor = strtol(at, NULL, 10);
		newest = minor > newest ? minor : newest;
	}
	return newest;
}

// Only what comes before the C library in the search order can replace its allocator.
static void libc_find(struct program *program, const struct r_debug *record)
{
	struct link_map link = { .l_next = record->r_map };
	for (int i = 0; i < LIBRARIES_MAX && !program->libc && link.l_next &&
			program_read(program, (uintptr_t)link.l_next, &link, sizeof(link));
	     i++) {
		struct image *image = program_image_at(program, (uintptr_t)link.l_ld);
		if (!image || image == program->loader)
			continue;
		program->has_thread_sanitizer |= image_symbol(image, "__tsan_init").start != 0;
		if (image_symbol(image, "gnu_get_libc_version").start)
			program->libc = image;
		else
			image->is_allocator = image_symbol(image, "malloc").start ||
					      image_symbol(image, "calloc").start;
	}
}

static enum finding refuse(const struct program *program, const char *kind, const char *remedy,
			   struct profattach_error *err)
{
	error_set(err, PROFATTACH_UNSUPPORTED, 0, remedy, "process %d %s", program->process->pid,
		  kind);
	return REFUSED;
}

static enum finding refuse_go(const struct program *program, struct profattach_error *err)
{
	return refuse(program, "is a Go program without cgo, so it cannot load a library",
		      "use Go's own pprof, or build it with cgo and '-ldflags=-linkmode=external'; "
		      "'profattach run' needs that too",
		      err);
}

static enum finding libraries_inspect(struct program *program, struct profattach_error *err)
{
	static const char use_glibc[] =
		"run it with glibc 2.35 or later, which 'profattach run' needs too, or use 'perf'";
	const struct mapping *loader = maps_at(&program->maps, program->loader->span.start);
	if (!image_symbol(program->loader, "_rtld_global").start)
		return refuse(program,
			      strstr(loader->path, "musl") ? "uses musl, and the agent needs glibc"
							   : "uses a C library other than glibc",
			      use_glibc, err);
	struct r_debug record;
	program->debug_record = image_symbol(program->loader, "_r_debug").start;
	// The loader aborts a dlopen that finds this state without having to wait for its lock,
	// as in a child that was forked during another thread's dlopen.
	if (!program_read(program, program->debug_record, &record, sizeof(record)) ||
	    !record.r_map || record.r_state != RT_CONSISTENT)
		return NOT_YET;
	libc_find(program, &record);
	if (!program->libc)
		return is_go(program->executable) ? refuse_go(program, err) : NOT_YET;
	// It crashes in any thread that its own pthread_create did not start.
	if (program->has_thread_sanitizer)
		return refuse(program, "runs under ThreadSanitizer, which a load would crash",
			      "build it without -fsanitize=thread, or use 'perf'", err);
	long minor = glibc_minor(program->libc);
	if (minor >= GLIBC_MINOR_MIN)
		return READY;
	error_set(err, PROFATTACH_UNSUPPORTED, 0, use_glibc,
		  "process %d uses a glibc that is too old for the agent (2.%ld)",
		  program->process->pid, minor);
	return REFUSED;
}

static enum finding memory_refusal(const struct process *process, struct profattach_error *err)
{
	if (errno == ESRCH || errno == ENOENT)
		return NOT_YET;
	if (errno != EACCES && errno != EPERM)
		(void)fail_system(err, "read /proc");
	else if (process_check_access(process, err))
		error_set(err, PROFATTACH_NOT_PERMITTED, 0,
			  "look for a denial in the audit log, " OR_USE_RUN,
			  "the kernel does not let you trace process %d", process->pid);
	return REFUSED;
}

static enum finding inspect(struct program *program, struct profattach_error *err)
{
	const struct process *process = program->process;
	SCOPED_BYTES struct bytes vector = { 0 };
	// The memory comes first: all that is read after it is of the same program, or else the
	// memory is gone.
	program->memory_fd = openat(process->live_fd, "mem", O_RDWR | O_CLOEXEC);
	if (program->memory_fd < 0 || !process_read(process, "auxv", &vector) ||
	    !maps_read(process, &program->maps))
		return memory_refusal(process, err);

	uint64_t values[AT_SYSINFO_EHDR + 1] = { 0 };
	vector.size -= vector.size % sizeof(Elf64_auxv_t);
	FOR_EACH (const Elf64_auxv_t, entry, &vector) {
		// Read as 64 bits, a type has its 32-bit value in the upper half.
		if (entry->a_type > UINT32_MAX)
			return refuse(program, "is a 32-bit program, and the agent is 64-bit",
				      "build it for x86-64, which 'profattach run' needs too, or "
				      "use 'perf'",
				      err);
		if (entry->a_type < COUNT_OF(values))
			values[entry->a_type] = entry->a_un.a_val;
	}
	program->vdso = program_image_at(program, values[AT_SYSINFO_EHDR]);
	program->executable = program_image_at(program, values[AT_ENTRY]);
	// The kernel loads no dynamic loader when that is itself the command.
	program->loader =
		values[AT_BASE] ? program_image_at(program, values[AT_BASE]) : program->executable;
	if (!program->executable || !program->loader)
		return NOT_YET;
	if (values[AT_BASE] || image_symbol(program->loader, "_rtld_global").start)
		return libraries_inspect(program, err);
	if (is_go(program->executable))
		return refuse_go(program, err);
	return refuse(program, "is statically linked, so it cannot load a library",
		      "link it dynamically, which 'profattach run' needs too, or use 'perf'", err);
}

bool program_open(const struct process *process, const struct operation *operation,
		  struct program *program, struct profattach_error *err)
{
	for (uint64_t pause_ns = 50 * NS_PER_US;; pause_ns += pause_ns / 16) {
		program_close(program);
		program->process = process;
		enum finding finding = inspect(program, err);
		// The file that is missing could be an allocator, in which no thread may be
		// stopped.
		if (program->incomplete)
			return fail_memory(err);
		char byte;
		// What was read while the process replaced its program proves nothing.
		if (finding == REFUSED && program->executable &&
		    !program_read(program, program->executable->span.start, &byte, 1))
			finding = NOT_YET;
		if (finding != NOT_YET)
			return finding == READY;
		if (!process_check_running(process, err) ||
		    !operation_pause(operation, pause_ns,
				     "the dynamic loader to finish loading libraries", err))
			return false;
	}
}

bool fail_program_gone(const struct program *program, struct profattach_error *err)
{
	return fail(err, PROFATTACH_NO_PROCESS, 0, "check that it is running, and try again",
		    "process %d ended, or began another program, during the load",
		    program->process->pid);
}
