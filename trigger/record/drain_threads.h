// The threads of one traced process: their numbers in the trace, their outer ids and their names.
#pragma once

#include "trigger/base/intern.h"
#include "trigger/nettrace/writer.h"
#include "trigger/process/process.h"

// Fill in the first three, and zero the rest.
struct thread_table {
	struct trace_writer *writer;
	const struct process *process;
	uint32_t whole; // The writer's number for the process as a whole.

	struct intern tids; // As the process sees them; numbers `threads`.
	struct bytes threads;
	size_t ended_count, next_look;
	uint64_t now_ns; // The start of this pass.
	uint32_t last_tid, last_number;

	struct bytes pairs; // The inner and outer id of each thread, in order of the outer.
	bool pairs_fresh;
	struct bytes scratch;
};

// Ends every thread in the trace.
void thread_table_release(struct thread_table *table);

// Starts a pass: follows some renames and exits, with a bounded amount of work.
void thread_table_review(struct thread_table *table, uint64_t now_ns);

// The id has gone to a new thread.
void thread_table_renew(struct thread_table *table, uint32_t tid);

uint32_t thread_table_find(struct thread_table *table, uint32_t tid, uint64_t time_ns);

// The writer's number for the thread that the process knew as `tid` at that time.
static inline uint32_t thread_table_number(struct thread_table *table, uint32_t tid,
					   uint64_t time_ns)
{
	return tid && tid == table->last_tid ? table->last_number
					     : thread_table_find(table, tid, time_ns);
}

// Replaces *tids_out with the pid_t of each live thread, as the process sees them.
void thread_table_list(struct thread_table *table, struct bytes *tids_out);
