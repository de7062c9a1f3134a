// The drain's side of naming: sorts addresses into mappings, hands the new ones to the worker, and
// writes what comes back.
#include "trigger/symbols/symbolizer.h"

#include "common/clock.h"
#include "trigger/symbols/layout.h"
#include "trigger/symbols/notes.h"
#include "trigger/symbols/worker.h"

#include <sys/queue.h>

enum {
	RECENT_BITS = 10,
	SEEN_MAX = 1 << 20,
	STRAYS_MAX = 1 << 16,
	JIT_UPDATE_NS = 50 * NS_PER_MS,
};

struct symbolizer {
	struct note_writer writer;
	struct layout_shared shared;
	struct worker *worker;
	struct intern seen; // Region and address.
	struct bytes jobs, reuses;
	LIST_HEAD(, address_space) spaces;
	uint32_t space_count;
	size_t unread_files; // At most this many are with the worker and still open.
};

struct address_space {
	LIST_ENTRY(address_space) link;
	struct symbolizer *symbolizer;
	uint32_t number, thread;
	struct layout layout;
	struct bytes strays; // Addresses in no mapping, until the maps are read again.
	struct jit *jit;
	bool jit_seen, jit_opened, jit_fresh;
	uint64_t next_jit_update_ns;
	uint64_t recent[1 << RECENT_BITS]; // Some addresses that need no second look.
};

struct symbolizer *symbolizer_create(struct trace_writer *writer)
{
	struct symbolizer *symbolizer = calloc(1, sizeof(*symbolizer));
	if (!symbolizer)
		return NULL;
	symbolizer->writer.trace = writer;
	symbolizer->worker = worker_create();
	if (symbolizer->worker)
		return symbolizer;
	free(symbolizer);
	return NULL;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	worker_destroy(symbolizer->worker);
	mapped_files_release(&symbolizer->shared.files);
	regions_release(&symbolizer->shared.regions);
	bytes_release(&symbolizer->shared.notes);
	intern_release(&symbolizer->seen);
	bytes_release(&symbolizer->jobs);
	bytes_release(&symbolizer->reuses);
	free(symbolizer);
}

static void job_add(struct address_space *space, struct job job)
{
	job.jit = space->jit;
	bytes_append(&space->symbolizer->jobs, &job, sizeof(job));
}

static void queue_write(struct address_space *space, uint64_t time_ns)
{
	struct symbolizer *symbolizer = space->symbolizer;
	notes_write(&symbolizer->writer, &symbolizer->shared.notes, space->thread, time_ns);
}

// An address that a new mapping covers needs naming again, so it must be seen again.
static void layout_changes_write(struct address_space *space, uint64_t time_ns)
{
	if (!space->symbolizer->shared.notes.size)
		return;
	queue_write(space, time_ns);
	trace_writer_forget_stacks(space->symbolizer->writer.trace);
	memset(space->recent, 0, sizeof(space->recent));
}

static void jit_open(struct address_space *space)
{
	int fd = space->jit_opened ? -1 : perf_map_open(space->layout.view.process);
	if (fd >= 0)
		job_add(space, (struct job){ JOB_JIT_FILE, fd });
	space->jit_opened |= fd >= 0;
}

struct address_space *address_space_create(struct symbolizer *symbolizer,
					   const struct process *process, uint32_t thread,
					   uint64_t time_ns)
{
	struct address_space *space = calloc(1, sizeof(*space));
	struct jit *jit = space ? malloc(sizeof(*jit)) : NULL;
	if (!jit) {
		free(space);
		return NULL;
	}
	space->symbolizer = symbolizer;
	space->number = ++symbolizer->space_count;
	space->thread = thread;
	space->jit = jit;
	*jit = (struct jit){ space->number, -1 };
	LIST_INSERT_HEAD(&symbolizer->spaces, space, link);

	NOTE_ADD(&symbolizer->shared.notes,
		 space->number == 1 ? NOTE_EXISTING_PROCESS : NOTE_PROCESS_CREATE,
		 { (uint64_t)process->inner_pid }, { .text = process->name }, { .text = "" });
	layout_begin(&space->layout, &symbolizer->shared, process);
	layout_changes_write(space, time_ns);
	struct sighting marks = { .mapping = layout_find(&space->layout, STACK_MARK_FIRST) };
	if (space->number == 1)
		job_add(space, (struct job){ JOB_MARKS, .seen = marks });
	jit_open(space);
	return space;
}

void address_space_notice(struct address_space *space, const void *notice, size_t size,
			  uint64_t time_ns)
{
	layout_notice(&space->layout, notice, size);
	layout_changes_write(space, time_ns);
}

// A file keeps its descriptor until the worker has read it, so a flood of them has to wait.
static void descriptor_await(struct symbolizer *symbolizer)
{
	if (++symbolizer->unread_files <= mapped_files_budget())
		return;
	worker_exchange(symbolizer->worker, &symbolizer->jobs, true, &symbolizer->shared.notes,
			&symbolizer->reuses);
	symbolizer->unread_files = 1;
}

// False when it is in no mapping.
static bool address_see(struct address_space *space, uint64_t address)
{
	struct symbolizer *symbolizer = space->symbolizer;
	uint32_t number = layout_find(&space->layout, address), count = symbolizer->seen.count;
	uint64_t key[] = { number, address };
	if (!number || count >= SEEN_MAX ||
	    intern_add(&symbolizer->seen, key, sizeof(key)) != count)
		return number;

	struct region region = regions_get(&symbolizer->shared.regions, number);
	struct job job = { JOB_JIT_ADDRESS, .seen = { address, .mapping = number } };
	if (region.file) {
		if (!region.file->is_used)
			descriptor_await(symbolizer);
		job.kind = JOB_MODULE_ADDRESS;
		job.seen.bias = region_bias(region);
		job.module = mapped_files_use(&symbolizer->shared.files, &space->layout.view,
					      region.file, address);
		if (!job.module)
			return true;
	} else if (!space->jit_fresh) {
		// The name must come from the perf map as it is now.
		jit_open(space);
		job_add(space, (struct job){ JOB_JIT_UPDATE });
		space->jit_seen = space->jit_fresh = true;
	}
	job_add(space, job);
	return true;
}

static void strays_settle(struct address_space *space, bool forced, uint64_t time_ns)
{
	if (!space->strays.size || !layout_refresh(&space->layout, forced))
		return;
	FOR_EACH (uint64_t, address, &space->strays) {
		layout_discover(&space->layout, *address);
		(void)address_see(space, *address);
	}
	space->strays.size = 0;
	layout_changes_write(space, time_ns);
}

void address_space_see(struct address_space *space, const uint64_t *frames, size_t count,
		       uint64_t time_ns)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t address = frames[i];
		uint64_t *recent = &space->recent[address * UINT64_C(0x9e3779b97f4a7c15) >>
						  (64 - RECENT_BITS)];
		if (*recent == address || address < STACK_MARK_END)
			continue;
		*recent = address;
		if (!address_see(space, address) &&
		    BYTES_COUNT(uint64_t, &space->strays) < STRAYS_MAX)
			BYTES_APPEND(&space->strays, uint64_t, address);
	}
	strays_settle(space, false, time_ns);
}

// A symbol belongs to its mapping, so any process's thread can carry it.
static void worker_visit(struct address_space *carrier, bool wait, uint64_t time_ns)
{
	struct symbolizer *symbolizer = carrier->symbolizer;
	worker_exchange(symbolizer->worker, &symbolizer->jobs, wait, &symbolizer->shared.notes,
			&symbolizer->reuses);
	queue_write(carrier, time_ns);
}

static void space_work(struct address_space *space, uint64_t now_ns, uint64_t time_ns)
{
	strays_settle(space, false, time_ns);
	FOR_EACH (const struct reuse, reuse, &space->symbolizer->reuses)
		if (reuse->space == space->number)
			layout_add_jit(&space->layout, reuse->start, reuse->end);
	layout_changes_write(space, time_ns);
	space->jit_fresh = false;
	if (space->jit_seen && now_ns >= space->next_jit_update_ns) {
		space->next_jit_update_ns = now_ns + JIT_UPDATE_NS;
		jit_open(space);
		job_add(space, (struct job){ JOB_JIT_UPDATE });
	}
}

void symbolizer_work(struct symbolizer *symbolizer, uint64_t time_ns)
{
	if (LIST_EMPTY(&symbolizer->spaces))
		return;
	worker_visit(LIST_FIRST(&symbolizer->spaces), false, time_ns);
	uint64_t now_ns = clock_now_ns();
	for (struct address_space *space = LIST_FIRST(&symbolizer->spaces); space;
	     space = LIST_NEXT(space, link))
		space_work(space, now_ns, time_ns);
	symbolizer->reuses.size = 0;
}

void address_space_destroy(struct address_space *space, uint64_t time_ns)
{
	if (!space)
		return;
	struct symbolizer *symbolizer = space->symbolizer;
	strays_settle(space, true, time_ns);
	if (space->jit_seen)
		jit_open(space);
	job_add(space, (struct job){ JOB_JIT_END });
	LIST_REMOVE(space, link);
	worker_visit(space, LIST_EMPTY(&symbolizer->spaces), time_ns);
	if (process_has_ended(space->layout.view.process)) {
		note_add(&symbolizer->shared.notes, NOTE_PROCESS_EXIT, NULL);
		queue_write(space, time_ns);
	}
	layout_release(&space->layout);
	bytes_release(&space->strays);
	free(space);
}
