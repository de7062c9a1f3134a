// Fuzzes what the loader reads in a process before it borrows a thread: an input is a mapped ELF
// file, in which symbols and functions are looked up and stacks are walked.
#include "trigger/load/frames.h"

#include <sys/mman.h>
#include <sys/param.h>

enum {
	PAGE = 4096,
	IMAGE_START = 16 * PAGE,
	IMAGE_MAX = 4 * PAGE,
	STACK_START = 64 * PAGE,
	STACK_WORDS = 32,
	PLACES = 12
};

static void require(bool holds)
{
	if (!holds)
		abort();
}

// Places in the image's first `size` bytes, which for a small file are mostly in its code.
static uint64_t place(size_t size, size_t index)
{
	return IMAGE_START + size * (index % PLACES) / PLACES;
}

static void memory_fill(struct program *program, const uint8_t *data, size_t size)
{
	uint64_t stack[STACK_WORDS];
	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = place(size, i) + 1;
	require(program->memory_fd >= 0 && program_write(program, IMAGE_START, data, size) &&
		program_write(program, STACK_START, stack, sizeof(stack)) &&
		ftruncate(program->memory_fd, STACK_START + PAGE) == 0);
}

static void look_up(struct program *program, struct image *image, uint64_t address)
{
	SCOPED_BYTES struct bytes found = { 0 };
	struct range function = image_function(image, address);
	require(function.start <= address);
	if (range_size(function) <= IMAGE_MAX)
		code_jump_targets(image, function, &found);
	FOR_EACH (const struct range, reached, &found)
		require(!range_holds(function, reached->start));

	struct frames frames = { 0 };
	frames_walk(program,
		    &(struct user_regs_struct){ .rip = address,
						.rsp = STACK_START,
						.rbp = STACK_START + 2 * sizeof(uint64_t) },
		    &frames);
	require(BYTES_ITEMS(struct frame, &frames.items)->address == address);
	frames_walk_blocked(program, address, STACK_START, &frames);
	require(frames.last_sp >= STACK_START);
	bytes_release(&frames.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size = MIN(size, IMAGE_MAX);
	SCOPED_PROGRAM struct program program = { .memory_fd = memfd_create("memory", 0) };
	memory_fill(&program, data, size);
	struct image *image = program.images = image_create(program.memory_fd, IMAGE_START);
	if (!image)
		return 0;
	(void)image_symbol(image, "plain");
	SCOPED_BYTES struct bytes routines = { 0 };
	if (range_size(image->plt_relocations) <= IMAGE_MAX)
		code_chosen_routines(&program, image, &routines);
	for (size_t i = 0; i < PLACES; i++)
		look_up(&program, image, place(size, i));
	return 0;
}
