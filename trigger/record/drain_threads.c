// Follows a traced process's threads through /proc.
#include "trigger/record/drain_threads.h"
#include "common/clock.h"

enum {
	THREADS_MAX = 1 << 18, // Alive or just ended. The events of any more go to the process.
	NAME_SIZE = 16,
	THREADS_PER_SLOWING = 128, // So that the looks at a crowd cost no more than those at a few.
	READS_PER_PASS = 32,
	VISITS_PER_PASS = 1024,
};

// Threads are mostly named just after they start, so the looks start close and spread out.
#define LOOK_FIRST_NS (5 * NS_PER_MS)
#define LOOK_ACTIVE_NS (500 * NS_PER_MS)
#define LOOK_IDLE_NS (10 * NS_PER_S)
// By then every record of a thread that has gone is out of the buffers.
#define LINGER_NS (100 * NS_PER_MS)

struct thread {
	uint32_t tid, number; // The number is 0 once it has ended in the trace.
	pid_t outer;	      // 0 when it ended before that could be learned.
	bool active;	      // It has written since the last look.
	uint64_t looked_ns, interval_ns, gone_ns;
	char name[NAME_SIZE];
};

struct pair {
	pid_t outer, inner;
};

static bool task_read(struct thread_table *table, pid_t outer, const char *file)
{
	char path[48];
	(void)snprintf(path, sizeof(path), "task/%d/%s", outer, file);
	table->scratch.size = 0;
	return bytes_append_file(&table->scratch, table->process->dir_fd, path, 1 << 20);
}

static bool is_namespaced(const struct thread_table *table)
{
	return table->process->pid != table->process->inner_pid;
}

// Orders structs that start with a pid_t.
static int id_compare(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

// At most once a pass, and reading only the threads that are new.
static void pairs_refresh(struct thread_table *table)
{
	SCOPED_BYTES struct bytes outers = { 0 };
	if (table->pairs_fresh || !process_threads(table->process, &outers))
		return;
	table->pairs_fresh = true;
	SCOPED_BYTES struct bytes old = table->pairs;
	table->pairs = (struct bytes){ 0 };
	FOR_EACH (pid_t, outer, &outers) {
		const struct pair *known =
			old.size ? bsearch(outer, old.data, BYTES_COUNT(struct pair, &old),
					   sizeof(*known), id_compare)
				 : NULL;
		if (known)
			bytes_append(&table->pairs, known, sizeof(*known));
		else if (task_read(table, *outer, "status"))
			BYTES_APPEND(&table->pairs, struct pair, *outer,
				     process_status_inner_id(&table->scratch));
	}
	if (table->pairs.size)
		qsort(table->pairs.data, BYTES_COUNT(struct pair, &table->pairs),
		      sizeof(struct pair), id_compare);
}

static pid_t outer_find(struct thread_table *table, pid_t tid)
{
	if (!is_namespaced(table))
		return tid;
	if (tid == table->process->inner_pid)
		return table->process->pid;
	pairs_refresh(table);
	FOR_EACH (struct pair, pair, &table->pairs)
		if (pair->inner == tid)
			return pair->outer;
	return 0;
}

// True when its name has changed.
static bool thread_look(struct thread_table *table, struct thread *thread)
{
	thread->looked_ns = table->now_ns;
	if (!thread->outer || !task_read(table, thread->outer, "comm")) {
		if (!thread->outer || errno == ENOENT || errno == ESRCH)
			thread->gone_ns = clock_now_ns();
		return false;
	}
	char name[NAME_SIZE];
	size_t length = table->scratch.size - (table->scratch.size > 0); // Less its newline.
	(void)snprintf(name, sizeof(name), "%.*s", (int)length, (const char *)table->scratch.data);
	if (strcmp(name, thread->name) == 0)
		return false;
	memcpy(thread->name, name, sizeof(name));
	return true;
}

static void thread_follow(struct thread_table *table, struct thread *thread)
{
	if (thread_look(table, thread))
		trace_writer_thread_rename(table->writer, thread->number, thread->name);
	thread->active = false;
	bool soon =
		thread->interval_ns < LOOK_ACTIVE_NS / 2 && table->tids.count < THREADS_PER_SLOWING;
	thread->interval_ns = soon ? thread->interval_ns * 2 : LOOK_ACTIVE_NS;
}

static void thread_begin(struct thread_table *table, struct thread *thread, uint32_t tid)
{
	*thread = (struct thread){ tid, .outer = outer_find(table, (pid_t)tid),
				   .interval_ns = LOOK_FIRST_NS };
	bool named = thread_look(table, thread);
	thread->number = trace_writer_thread(table->writer, (uint32_t)table->process->pid,
					     thread->outer ? (uint32_t)thread->outer : tid,
					     named ? thread->name : NULL);
}

static void thread_end(struct thread_table *table, struct thread *thread)
{
	trace_writer_thread_end(table->writer, thread->number);
	thread->number = 0;
	table->ended_count++;
}

void thread_table_renew(struct thread_table *table, uint32_t tid)
{
	uint32_t at = intern_find(&table->tids, &tid, sizeof(tid));
	struct thread *threads = BYTES_ITEMS(struct thread, &table->threads);
	if (at != INTERN_NONE && threads[at].number)
		thread_end(table, &threads[at]);
	table->last_tid = 0;
}

uint32_t thread_table_find(struct thread_table *table, uint32_t tid, uint64_t time_ns)
{
	uint32_t at = intern_find(&table->tids, &tid, sizeof(tid));
	if (at == INTERN_NONE) {
		if (!tid || table->tids.count == THREADS_MAX ||
		    !bytes_reserve(&table->threads, sizeof(struct thread)) ||
		    (at = intern_add(&table->tids, &tid, sizeof(tid))) == INTERN_NONE)
			return table->whole;
		bytes_extend(&table->threads, sizeof(struct thread));
		table->ended_count++;
	}
	struct thread *thread = &BYTES_ITEMS(struct thread, &table->threads)[at];
	// A record from after the thread was found gone is from a new one with the same id.
	if (thread->number && thread->gone_ns && time_ns > thread->gone_ns)
		thread_end(table, thread);
	if (!thread->number) {
		thread_begin(table, thread, tid);
		table->ended_count--;
	}
	thread->active = true;
	table->last_tid = tid;
	table->last_number = thread->number;
	return thread->number;
}

static void ended_forget(struct thread_table *table)
{
	struct thread *kept = BYTES_ITEMS(struct thread, &table->threads);
	intern_clear(&table->tids);
	FOR_EACH (struct thread, thread, &table->threads)
		if (thread->number &&
		    intern_add(&table->tids, &thread->tid, sizeof(thread->tid)) != INTERN_NONE)
			*kept++ = *thread;
	table->threads.size = table->tids.count * sizeof(*kept);
	table->ended_count = 0;
}

void thread_table_review(struct thread_table *table, uint64_t now_ns)
{
	uint64_t drained_ns = table->now_ns;
	table->now_ns = now_ns;
	table->last_tid = 0;
	table->pairs_fresh = false;
	size_t count = table->tids.count, reads = 0;
	for (size_t i = 0; i < count && i < VISITS_PER_PASS && reads < READS_PER_PASS; i++) {
		struct thread *thread =
			&BYTES_ITEMS(struct thread, &table->threads)[table->next_look++ % count];
		if (!thread->number)
			continue;
		if (thread->gone_ns) {
			if (drained_ns > thread->gone_ns + LINGER_NS)
				thread_end(table, thread);
			continue;
		}
		bool watched = thread->active || thread->interval_ns < LOOK_ACTIVE_NS;
		uint64_t interval_ns = watched ? thread->interval_ns : LOOK_IDLE_NS;
		if (now_ns - thread->looked_ns >= interval_ns * (1 + count / THREADS_PER_SLOWING)) {
			thread_follow(table, thread);
			reads++;
		}
	}
	if (table->ended_count > count / 2)
		ended_forget(table);
}

void thread_table_list(struct thread_table *table, struct bytes *tids_out)
{
	if (!is_namespaced(table)) {
		(void)process_threads(table->process, tids_out);
		return;
	}
	tids_out->size = 0;
	pairs_refresh(table);
	FOR_EACH (struct pair, pair, &table->pairs)
		BYTES_APPEND(tids_out, pid_t, pair->inner);
}

void thread_table_release(struct thread_table *table)
{
	FOR_EACH (struct thread, thread, &table->threads) {
		if (!thread->number)
			continue;
		if (!thread->gone_ns)
			thread_follow(table, thread);
		thread_end(table, thread);
	}
	intern_release(&table->tids);
	bytes_release(&table->threads);
	bytes_release(&table->pairs);
	bytes_release(&table->scratch);
}
