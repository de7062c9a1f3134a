// Makes one process's buffers, and keeps house in them: chunks, catalog, drop counts and hints.
#include "trigger/record/drain_source.h"
#include "common/clock.h"
#include "common/futex.h"
#include "trigger/record/drain_clock.h"

#define HINT_INTERVAL_NS (20 * NS_PER_MS)

enum {
	GROWTH = 8 << 20 // Bytes at a time: the other sources wait meanwhile.
};

static void chunk_mark_free(struct drain_source *source, uint32_t chunk)
{
	atomic_fetch_or(&source->header->free[chunk / 64], UINT64_C(1) << chunk % 64);
}

static void chunks_offer(struct drain_source *source)
{
	size_t before_chunks = source->geometry.header_size + source->geometry.catalog_size;
	while (source->ready_count < (source->memory.allocated - before_chunks) / CHUNK_SIZE)
		chunk_mark_free(source, source->ready_count++);
}

struct drain_source *source_create(struct trace_writer *writer, struct symbolizer *symbolizer,
				   const struct process *process, size_t size, size_t allocated,
				   uint64_t time_ns, struct profattach_error *err)
{
	struct shared_memory memory;
	if (!shared_memory_create("profattach-buffers", size, allocated, true, &memory, err))
		return NULL;
	struct buffers_geometry geometry = buffers_geometry(size);
	struct drain_source *source = calloc(1, sizeof(*source));
	if (!source) {
		shared_memory_release(&memory);
		(void)fail_memory(err);
		return NULL;
	}
	uint8_t *catalog = (uint8_t *)memory.data + geometry.header_size;
	// A trace starts with its first source: loading the agent and making buffers can take long.
	trace_writer_postpone_start(writer, clock_now_ns());
	uint32_t whole = trace_writer_thread(writer, (uint32_t)process->pid, 0, NULL);
	*source = (struct drain_source){
		.memory = memory,
		.geometry = geometry,
		.header = memory.data,
		.catalog = catalog,
		.chunks = catalog + geometry.catalog_size,
		.threads = { writer, process, whole },
		.space = address_space_create(symbolizer, process, whole, time_ns),
		.run_counts = calloc(geometry.chunk_count, sizeof(*source->run_counts)),
		.clock_offset_ns = drain_clock_offset_ns(process),
	};
	if (!source->space || !source->run_counts) {
		source_destroy(source, time_ns);
		(void)fail_memory(err);
		return NULL;
	}
	source->header->layout = BUFFERS_LAYOUT;
	chunks_offer(source);
	return source;
}

void source_grow(struct drain_source *source)
{
	struct shared_memory *memory = &source->memory;
	size_t room = memory->size - memory->allocated;
	if (room &&
	    shared_memory_allocate(memory, memory->allocated + (room < GROWTH ? room : GROWTH)))
		chunks_offer(source);
}

void source_destroy(struct drain_source *source, uint64_t time_ns)
{
	thread_table_release(&source->threads);
	if (source->space)
		address_space_destroy(source->space, time_ns);
	trace_writer_thread_end(source->threads.writer, source->threads.whole);
	shared_memory_release(&source->memory);
	bytes_release(&source->types);
	free(source->run_counts);
	free(source);
}

static void type_define(struct drain_source *source, uint32_t type, const uint8_t *shared_row,
			size_t size)
{
	size_t needed = (type + 1) * sizeof(uint32_t);
	if (source_metadata(source, type) ||
	    (needed > source->types.size &&
	     !bytes_extend(&source->types, needed - source->types.size)))
		return;
	SCOPED_BYTES struct bytes row = { 0 };
	bytes_append(&row, shared_row, size);
	if (!row.failed)
		BYTES_ITEMS(uint32_t, &source->types)
	[type] = trace_writer_metadata(source->threads.writer, row.data, row.size);
}

static void catalog_read(struct drain_source *source)
{
	size_t used = atomic_load(&source->header->catalog_used);
	if (used > source->geometry.catalog_size)
		return;
	struct catalog_entry entry;
	while (source->catalog_read + sizeof(entry) <= used) {
		const uint8_t *next = source->catalog + source->catalog_read;
		memcpy(&entry, next, sizeof(entry));
		atomic_signal_fence(memory_order_seq_cst); // The copy is checked, not the original.
		if (source->catalog_read + sizeof(entry) + entry.size > used)
			return;
		source->catalog_read += sizeof(entry) + entry.size;
		if (entry.type >= RECORD_TYPE_FIRST_EVENT && entry.size)
			type_define(source, entry.type, next + sizeof(entry), entry.size);
	}
}

static bool chunk_collect(struct drain_source *source, uint32_t chunk, struct bytes *runs)
{
	if (source->run_counts[chunk] || !bytes_reserve(runs, sizeof(struct run)))
		return false;
	uint64_t state =
		atomic_fetch_and(&source->header->chunks[chunk].state, ~(uint64_t)CHUNK_OPEN);
	// A writer has taken it but not yet opened it, so its first record will be later than now.
	if (!state)
		return false;
	uint32_t end = record_span(state & CHUNK_CURSOR_MASK);
	source->run_counts[chunk] = 1;
	BYTES_APPEND(runs, struct run, .generation = state >> CHUNK_GENERATION_SHIFT,
		     .source = source, .chunk = chunk, .end = end < CHUNK_SIZE ? end : CHUNK_SIZE);
	return true;
}

uint32_t source_collect(struct drain_source *source, struct bytes *runs)
{
	uint32_t count = source->ready_count, collected = 0;
	for (uint32_t first = 0; first < count; first += 64) {
		for (uint64_t taken = ~atomic_load(&source->header->free[first / 64]); taken;
		     taken &= taken - 1) {
			uint32_t chunk = first + (uint32_t)__builtin_ctzl(taken);
			collected += chunk < count && chunk_collect(source, chunk, runs);
		}
	}
	// Afterwards, so that it covers every record in those chunks.
	catalog_read(source);
	source->counts_cycles = atomic_load(&source->header->cycles_used);
	return collected;
}

void source_run_done(const struct run *run)
{
	struct drain_source *source = run->source;
	struct buffers_header *header = source->header;
	if (--source->run_counts[run->chunk] || source->retiring)
		return;
	// The state goes first, so that a closing agent does not wait on records that are being
	// zeroed.
	size_t used = atomic_exchange(&header->chunks[run->chunk].state, 0) & CHUNK_CURSOR_MASK;
	memset(source->chunks + (size_t)run->chunk * CHUNK_SIZE, 0,
	       used < CHUNK_SIZE ? used : CHUNK_SIZE);
	chunk_mark_free(source, run->chunk);
	atomic_fetch_add(&header->freed, 1);
	if (atomic_load(&header->awaited) && atomic_exchange(&header->awaited, 0))
		futex_wake(&header->freed);
}

uint64_t source_take_drops(struct drain_source *source)
{
	uint64_t total = 0;
	for (size_t i = 0; i < DROP_COUNTERS; i++) {
		if (!atomic_load_explicit(&source->header->drops[i], memory_order_relaxed))
			continue;
		uint64_t counter = atomic_exchange(&source->header->drops[i], 0);
		uint32_t thread =
			thread_table_number(&source->threads, (uint32_t)(counter >> TID_SHIFT), 0);
		trace_writer_dropped(source->threads.writer, thread, counter & DROP_COUNT_MASK);
		total += counter & DROP_COUNT_MASK;
	}
	return total;
}

void source_give_hints(struct drain_source *source, uint64_t now_ns)
{
	struct buffers_header *header = source->header;
	if (now_ns - source->hinted_ns < HINT_INTERVAL_NS || !atomic_load(&header->hints_wanted))
		return;
	source->hinted_ns = now_ns;
	SCOPED_BYTES struct bytes tids = { 0 };
	thread_table_list(&source->threads, &tids);
	unsigned count = 0;
	atomic_fetch_add(&header->hints_version, 1);
	FOR_EACH (pid_t, tid, &tids)
		if (count < THREAD_HINTS_MAX)
			atomic_store_explicit(&header->hints[count++], *tid, memory_order_release);
	atomic_store(&header->hint_count, count);
	atomic_fetch_add(&header->hints_version, 1);
}
