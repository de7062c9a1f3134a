// The memory of a process, and the dynamic loader and C library that it really runs with.
#pragma once

#include "trigger/base/operation.h"
#include "trigger/load/image.h"

// Ends the remedy of whatever keeps the agent from being loaded, but not from being preloaded.
#define OR_USE_RUN "or start the program with 'profattach run -- COMMAND'"

struct program {
	const struct process *process;
	int memory_fd;
	struct maps maps;
	struct image *images; // All that were looked at.
	struct image *executable, *loader, *libc, *vdso;
	uint64_t debug_record; // The loader's struct r_debug.
	bool has_thread_sanitizer;
	bool incomplete; // There was no memory for some image.
};

#define PROGRAM_NONE ((struct program){ .memory_fd = -1 })
#define SCOPED_PROGRAM SCOPED(program_close)

// Waits until the dynamic loader has started the program. Refuses one that cannot take the agent.
bool program_open(const struct process *process, const struct operation *operation,
		  struct program *program, struct profattach_error *err);
void program_close(struct program *program);

// True once the process has ended, or has gone on to another program.
bool program_is_gone(const struct program *program);
bool fail_program_gone(const struct program *program, struct profattach_error *err);

bool program_read(const struct program *program, uint64_t address, void *data, size_t size);
bool program_write(const struct program *program, uint64_t address, const void *data, size_t size);

// The image mapped at `address` as of `maps`, or NULL.
struct image *program_image_at(struct program *program, uint64_t address);
